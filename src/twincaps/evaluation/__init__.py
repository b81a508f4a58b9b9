"""Protocols, baselines and intervals."""
