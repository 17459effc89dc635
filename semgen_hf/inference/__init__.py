"""Running a model over rows: loading, batching, resuming and sharing the work among processes."""
