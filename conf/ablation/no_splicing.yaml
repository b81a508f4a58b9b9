# @package _global_
variant: no splicing
data:
  augmentation:
    splice: 0.0
