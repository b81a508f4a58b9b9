# @package _global_
# The chapter's accuracy table and n-way curve. Run it with -m.
defaults:
  - override /model: deepcaps2
  - override /data: omniglot
  - override /couples: listed
  - override /evaluation: full
  - _self_

title: The chapter's table
loss: bce
data:
  preparation_version: 1
  augmentation:
    degrees: 10
    stretch: 0.11
    shift: 0.035
    turns: false
    splice: 0.0
    thicken: 0.0
couples:
  batch_size: 128
trainer:
  max_steps: 7800  # 2 million images

hydra:
  sweeper:
    params:
      model: koch,sabour,deepcaps1,deepcaps2,stacked
      seed: 0,1,2
