"""The line reader, and from its columns to a page's text."""
