# @package _global_
# As recipe=decay, with plain Adam.
defaults:
  - decay
  - _self_

variant: 3. with jitter
model:
  optimizer:
    _target_: torch.optim.Adam
    weight_decay: 0
