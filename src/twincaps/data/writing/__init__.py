"""Lines of writing for the line reader: composed from glyphs, and worn as real ones are."""
