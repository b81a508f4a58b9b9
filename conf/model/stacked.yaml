# The Stacked CapsNet as a twin.
defaults:
  - base
  - _self_

name: stacked
height: 105
width: 105
encoder:
  _target_: twincaps.models.Stacked
  stem_kernel: 9
  stem_strides: [5, 2, 2]
  stem_channels: 128
  capsules: 20
  trend_blocks: 2
  branch_blocks: 2
  share_branch: true
  rounds: 3
head:
  _target_: twincaps.models.VectorDifference
default_loss: bce
steps: 6000
optimizer:
  lr: 1e-3
