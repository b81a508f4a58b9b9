"""Other programs' files: PAGE and ALTO in both directions, typed lines and true texts."""
