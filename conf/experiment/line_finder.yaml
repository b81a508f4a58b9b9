# @package _global_
# The shipped line finder, from nothing. With init=pretrained, it is fine-tuned on data.path.
defaults:
  - override /model: line_finder
  - override /data: layouts
  - _self_

title: The line finder
