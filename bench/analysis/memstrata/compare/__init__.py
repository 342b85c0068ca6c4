"""bench-compare."""
