# @package _global_
variant: three rounds of routing in place of one
model:
  encoder:
    rounds: 3
