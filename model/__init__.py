"""The Keras reader, its export and its folder on disk. Every module here is private."""
