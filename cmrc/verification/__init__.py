"""Check claims against documents: index them, select sentences, and have a reader judge."""
