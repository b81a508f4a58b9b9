"""The book reader's commands."""
