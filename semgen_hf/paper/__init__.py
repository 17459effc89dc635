"""Code that serves only to reproduce the two papers."""
