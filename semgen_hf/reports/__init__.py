"""Results laid out for people: tables and pictures."""
