"""Glossing a text: which of its words are hard, and what they mean there."""
