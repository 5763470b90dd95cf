"""Finding a colleague by name."""
