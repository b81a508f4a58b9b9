# Five alphabets. The validation alphabets only calibrate: the last checkpoint is kept.
defaults:
  - omniglot
  - _self_

name: omniglot_small1
background: background_small1
augmentation:
  splice: 0.7
