"""From a scanned page to its text, and from a chart or a manuscript to references."""
