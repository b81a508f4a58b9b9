"""`twincaps serve`: a local page to draw, transcribe and correct. It is not a public interface."""
