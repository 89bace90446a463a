"""Cut rules, and the saved result."""
