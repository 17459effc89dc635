"""Checkpoints: the bundled ones, their records and cards, and publishing."""
