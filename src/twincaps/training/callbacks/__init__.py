"""Callbacks, one job each."""
