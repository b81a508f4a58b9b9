# @package _global_
# About as strong as Koch et al.'s affine distortions.
variant: stronger jitter
data:
  augmentation:
    degrees: 15
    stretch: 0.25
