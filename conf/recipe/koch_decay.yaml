# @package _global_
# Ten times the table's weight decay.
variant: more weight decay
model:
  optimizer:
    weight_decay: 0.5
