"""The tasks of the later contests. Each has its own adapters and head, on the same encoder."""
