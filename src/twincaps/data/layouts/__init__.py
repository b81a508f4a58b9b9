"""Pages with their lines: what the line finder trains on, and what PAGE and ALTO files hold."""
