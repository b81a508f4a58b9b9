"""Whatever is stored, with its version and its migration."""
