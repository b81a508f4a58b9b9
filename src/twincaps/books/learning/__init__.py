"""Pretrain the line reader, and fine-tune it on one book."""
