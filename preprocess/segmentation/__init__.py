"""Plain Chinese text, cut into words as the contest's files are."""
