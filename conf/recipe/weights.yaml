# @package _global_
# As recipe=centring, on the raw frame.
defaults:
  - centring
  - _self_

variant: 1. with our initial weights
data:
  preparation: raw
