# @package _global_
# The table's recipe, at a constant rate.
variant: 4. with weight decay
scheduler:
  _target_: twincaps.training.constant
