# The chapter's deep capsule twin, compared by its capsules' lengths.
defaults:
  - base
  - _self_

name: deepcaps1
height: 105
width: 105
encoder:
  _target_: twincaps.models.DeepCaps
  rounds: 3
head:
  _target_: twincaps.models.AbsoluteDifference
  capsule_dim: 16
default_loss: bce
steps: 6000
optimizer:
  lr: 1e-3
