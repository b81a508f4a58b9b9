# @package _global_
variant: no turns or mirrors
data:
  augmentation:
    turns: false
