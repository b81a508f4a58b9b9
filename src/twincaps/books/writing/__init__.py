"""Lines of writing to train on: composed from glyphs, and degraded as real ones are."""
