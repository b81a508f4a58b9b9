# @package _global_
# Five alphabets only. With -m it runs both splits.
defaults:
  - override /model: twincaps
  - override /data: omniglot_small1
  - override /evaluation: full
  - _self_

title: twincaps on five alphabets
data:
  preparation_version: 1
model:
  steps: 8000

hydra:
  sweeper:
    params:
      data: omniglot_small1,omniglot_small2
