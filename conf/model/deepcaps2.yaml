# The chapter's deep capsule twin, with the vector difference layer.
defaults:
  - base
  - _self_

name: deepcaps2
height: 105
width: 105
encoder:
  _target_: twincaps.models.DeepCaps
  rounds: 3
head:
  _target_: twincaps.models.VectorDifference
default_loss: bce
steps: 6000
optimizer:
  lr: 1e-3
