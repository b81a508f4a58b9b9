# A torchvision or Hugging Face dataset, or any other of (picture, label).
defaults:
  - base
  - _self_

name: dataset
_target_: twincaps.data.FromDataset
dataset: null  # a `_target_` that makes it
picture: image  # the columns, if its items are mappings
label: label
split_seed: 0
split: null  # test scores every class
