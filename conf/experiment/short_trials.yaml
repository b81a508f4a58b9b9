# @package _global_
# A quarter of table_overnight's budget, on validation alphabets only.
defaults:
  - table_overnight
  - _self_

trainer:
  max_steps: 2000
  validations: 2
evaluation:
  splits: [validation]
  protocols: [verification, within, between]
  baselines: []
  shots: 1
