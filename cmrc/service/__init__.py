"""HTTP and its page, over the public API alone."""
