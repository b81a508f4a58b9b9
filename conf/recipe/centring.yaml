# @package _global_
# As recipe=jitter, with no jitter.
defaults:
  - jitter
  - _self_

variant: 2. with centred ink
data:
  augmentation:
    degrees: 0
    stretch: 0.0
    shift: 0.0
