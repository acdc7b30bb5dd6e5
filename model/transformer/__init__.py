"""The pretrained encoder: its layers, its files and its subwords."""
