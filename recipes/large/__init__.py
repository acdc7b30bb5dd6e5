"""The recipe behind the shipped `large`."""
