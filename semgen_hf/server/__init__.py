"""JSON routes over the models. They need the `serve` extra."""
