# Five alphabets. The validation alphabets only calibrate: the last checkpoint is kept.
defaults:
  - omniglot
  - _self_

name: omniglot_small2
background: background_small2
augmentation:
  splice: 0.7
