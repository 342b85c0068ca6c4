"""bench-fleet."""
