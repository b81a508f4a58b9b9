# @package _global_
# One batch, again and again. If the loss does not come near zero, the model or the loss is at fault.
defaults:
  - fast
  - _self_

trainer:
  max_steps: 100
  overfit_batches: 1
  log_every_n_steps: 5
evaluation:
  splits: [validation]
