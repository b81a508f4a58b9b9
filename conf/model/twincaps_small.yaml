# The same recipe, sized for a few minutes on a CPU.
defaults:
  - twincaps
  - _self_

name: twincaps_small
height: 32
width: 32
encoder:
  widths: [32, 48, 96]
  depths: [0, 1, 1]
steps: 1400
optimizer:
  lr: 4e-3
