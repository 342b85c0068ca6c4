"""bench-report."""
