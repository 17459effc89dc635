"""Rows through a model: loading, batching, resuming and several processes."""
