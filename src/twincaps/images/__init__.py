"""A file becomes prepared pixels: decoding, finding the ink and framing it. No torch."""
