defaults:
  - base
  - _self_

name: autoencoder
module:
  _target_: autoencoder.Autoencoder
  hidden: 32
  lr: 3e-3
datamodule:
  _target_: autoencoder.Drawings
  batch_size: 64
steps: 300
monitor: validation/loss
mode: min
