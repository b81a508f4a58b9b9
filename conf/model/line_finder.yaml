# The U-Net that finds a page's lines. experiment=line_finder trains it.
defaults:
  - _self_
  - override /task@_global_.task: line_finder

name: line_finder
encoder:
  _target_: twincaps.books.LineFinder
  widths: [16, 32, 64, 96]
  dilations: [1, 2, 4]
steps: 8000
optimizer:
  _target_: twincaps.training.Muon
  _partial_: true
  lr: 3e-3
  weight_decay: 0.02
  fused: true
