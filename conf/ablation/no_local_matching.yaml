# @package _global_
variant: no local matching
model:
  encoder:
    cell_dim: 0
  head:
    _target_: twincaps.models.Cosine
