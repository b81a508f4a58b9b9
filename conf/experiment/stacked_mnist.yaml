# @package _global_
# The Stacked CapsNet as a digit classifier: ten capsules, and length as confidence.
defaults:
  - override /model: stacked
  - override /data: mnist
  - _self_

title: The Stacked CapsNet as a digit classifier
loss: margin
model:
  height: 28
  width: 28
  encoder:
    stem_kernel: 5
    stem_strides: [1, 2, 2]
    stem_channels: 32
    capsules: 10
  head:
    _target_: twincaps.models.Cosine
  steps: 4000
  optimizer:
    lr: 2e-3
data:
  preparation_version: 1
  preparation: raw
couples:
  classes: 10
evaluation:
  protocols: [within]
  baselines: []
  ways: 10
