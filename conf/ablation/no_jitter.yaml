# @package _global_
variant: no jitter
data:
  augmentation:
    degrees: 0
    stretch: 0.0
    shift: 0.0
