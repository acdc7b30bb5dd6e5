"""Scores, comparisons, kinds of error, and the report."""
