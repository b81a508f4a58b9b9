# @package _global_
variant: no thickening
data:
  augmentation:
    thicken: 0.0
