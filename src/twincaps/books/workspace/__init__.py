"""A book that a person is transcribing: what is stored, how it reads, and their changes."""
