"""Code that travels inside checkpoints. It imports only its siblings, torch and transformers."""
