"""Dictionaries, and the sense that fits a context."""
