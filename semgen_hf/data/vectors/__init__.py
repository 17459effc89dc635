"""Word vectors, in and out."""
