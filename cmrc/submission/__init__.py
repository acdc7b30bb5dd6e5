"""Offline bundles for the organiser, and `cmrc doctor`."""
