"""Semantics-Generator's comparison: its tables, figures and rating sheets."""
