# For tuning. It touches no test class.
defaults:
  - quick
  - _self_

splits: [validation]
protocols: [verification, within, open_set]
trials: 10000
images_per_class: 20
