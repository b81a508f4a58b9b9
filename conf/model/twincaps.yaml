# The most accurate model, and the one that ships pretrained.
defaults:
  - base
  - _self_

name: twincaps
height: 48
width: 48
encoder:
  _target_: twincaps.models.ResidualCapsules
  widths: [32, 64, 128]
  depths: [0, 1, 2]
  cell_dim: 32
  capsules: true
  rounds: 1
head:
  _target_: twincaps.models.LocalMatching
steps: 18000
optimizer:
  _target_: twincaps.training.Muon
  lr: 3e-3
