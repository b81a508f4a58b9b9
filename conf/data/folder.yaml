# Your own images: class folders, group/class folders, train/val/test folders, or a CSV.
defaults:
  - base
  - _self_

name: folder
_target_: twincaps.data.Folder
path: null
split_seed: 0
split: null  # test scores every class
