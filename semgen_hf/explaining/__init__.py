"""What a vector holds: areas, edits and alignment."""
