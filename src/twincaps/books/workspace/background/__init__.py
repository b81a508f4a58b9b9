"""What goes on beside the person's work: grouping symbols, learning, and reading pages."""
