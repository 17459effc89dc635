"""What is built on a trained model."""
