# @package _global_
# The chapter's table and curves with no GPU. Run it with -m, and again to go on after a stop.
defaults:
  - table
  - _self_

title: The chapter's table
couples:
  batch_size: 32
trainer:
  max_steps: 8000  # 512,000 images
  validations: 8

hydra:
  sweep:
    dir: outputs/table_overnight
  sweeper:
    params:
      seed: 0
