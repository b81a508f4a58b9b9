# @package _global_
variant: no centring or scaling
data:
  preparation: raw
