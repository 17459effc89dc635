"""Explaining what a vector holds: its DWE areas, edits to them, and alignment from other spaces."""
