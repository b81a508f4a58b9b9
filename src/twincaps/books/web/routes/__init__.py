"""The routes. A change answers with the new revision, once it is on disk."""
