# The network that reads a whole line. experiment=line_reader pretrains it.
defaults:
  - _self_
  - override /task@_global_.task: line_reader

name: line_reader
encoder:
  _target_: twincaps.books.LineReader
  widths: [64, 96, 144, 256]
  dilations: [1, 2]
  recurrent: 2
  dimensions: 128
steps: 20000
optimizer:
  _target_: twincaps.training.Muon
  _partial_: true
  lr: 2e-3
  weight_decay: 0.02
  fused: true
