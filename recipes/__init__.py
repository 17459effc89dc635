"""One short script for each kind of training, and one YAML file for each published result."""
