"""Dictionaries: reading their formats, and keeping them in stores on disk."""
