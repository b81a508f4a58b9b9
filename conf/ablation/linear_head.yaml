# @package _global_
variant: a linear head in place of capsules
model:
  encoder:
    capsules: false
