"""The card template, and the cards of the bundled models."""
