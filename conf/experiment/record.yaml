# @package _global_
# The twincaps recipe with no additions, on every background alphabet but validation's.
defaults:
  - override /model: twincaps
  - override /data: omniglot
  - override /evaluation: full
  - _self_

title: twincaps on the background alphabets
data:
  preparation_version: 1
