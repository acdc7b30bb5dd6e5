"""Files and raw text to examples, and examples to arrays. Every module here is private."""
