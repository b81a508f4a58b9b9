"""A book that a person is transcribing in a workspace: its readings, and their changes."""
