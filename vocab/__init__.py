"""Vocabularies and pretrained vectors. Every module here is private."""
