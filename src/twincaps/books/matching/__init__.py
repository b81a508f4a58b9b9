"""The first reading."""
