# Koch et al. (2015).
defaults:
  - base
  - _self_

name: koch
height: 105
width: 105
encoder:
  _target_: twincaps.models.Koch
head:
  _target_: twincaps.models.AbsoluteDifference
default_loss: bce
steps: 6000
optimizer:
  lr: 3e-4
