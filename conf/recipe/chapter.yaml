# @package _global_
# As recipe=weights, from torch's usual initial weights: the chapter's own recipe.
defaults:
  - weights
  - _self_

variant: 0. the chapter's recipe
model:
  initial_weights: torch
