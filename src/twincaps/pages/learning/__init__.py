"""Teach a line reader one book."""
