"""A transcription as PAGE or ALTO, and its errors against a true text."""
