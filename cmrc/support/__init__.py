"""Errors, progress, files, the cache and processes. This imports nothing else of ours."""
