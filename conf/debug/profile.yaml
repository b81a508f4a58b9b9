# @package _global_
# Where the time of 30 steps goes.
defaults:
  - fast
  - _self_

trainer:
  max_steps: 30
  profiler:
    _target_: lightning.pytorch.profilers.SimpleProfiler
    filename: profile
evaluation:
  splits: [validation]
