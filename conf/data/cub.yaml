# CUB-200-2011, with 100, 50 and 50 classes. Unpack CUB_200_2011.tgz from
# https://data.caltech.edu/records/65de6-vp158.
defaults:
  - base
  - _self_

name: cub
_target_: twincaps.data.Cub
path: null  # CUB_200_2011, in the folder of data sets
split: null  # test scores every class
preparation: photo
