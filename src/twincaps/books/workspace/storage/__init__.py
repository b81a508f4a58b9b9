"""A workspace on disk."""
