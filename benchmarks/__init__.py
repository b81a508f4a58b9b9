"""Speed and memory. Run `python -m benchmarks` from the checkout."""
