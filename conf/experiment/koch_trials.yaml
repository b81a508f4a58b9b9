# @package _global_
# Three ways to make koch overfit less, beside the table's recipe. Run it with -m.
defaults:
  - short_trials
  - _self_

title: Tuning koch

hydra:
  sweep:
    dir: outputs/koch_trials
  sweeper:
    params:
      model: koch
      recipe: table,koch_jitter,koch_decay,koch_weights
