"""What only reproduces the two papers."""
