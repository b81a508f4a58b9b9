# miniImageNet: images/ beside train.csv, val.csv and test.csv. Get the pictures from
# https://image-net.org (ILSVRC 2012), and the lists from
# https://github.com/twitter-research/meta-learning-lstm.
defaults:
  - base
  - _self_

name: mini_imagenet
_target_: twincaps.data.MiniImageNet
path: null  # mini_imagenet, in the folder of data sets
split: null  # test scores every class
preparation: photo
