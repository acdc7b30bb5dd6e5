"""The reader `large`: attention over attention on a pretrained transformer."""
