"""The commands. Nothing heavy is imported before a command starts its work."""

from importlib.util import find_spec

# The framework stands alone, so a fork may delete `twincaps.books` and `twincaps.cli.books`.
HAS_BOOKS = all(map(find_spec, ("twincaps.books", "twincaps.cli.books")))
