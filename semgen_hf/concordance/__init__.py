"""Grouping a word's uses into senses."""
