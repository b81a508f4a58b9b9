# @package _global_
# As in Koch et al.'s paper.
variant: Koch et al.'s initial weights
model:
  initial_weights: koch
