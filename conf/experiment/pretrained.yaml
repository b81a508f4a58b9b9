# @package _global_
# The shipped model, from nothing: Omniglot as real pens, scans and cuts of a page would change it.
defaults:
  - override /model: twincaps
  - override /data: omniglot
  - override /evaluation: validation
  - _self_

title: The pretrained model
couples:
  classes: 30
model:
  steps: 16000
data:
  preparation_version: 2
  augmentation:
    stretch: 0.18
    thicken: 0
    warp: 0.07
    elongate: 1
    fragments: 0.1
    neighbours: 0.25
    dots: 0.1
    rough: 0.5
    coarse: 0.12
trainer:
  validations: 10
