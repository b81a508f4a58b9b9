# @package _global_
# The recipe less one part at a time, on validation alphabets. Run it with -m.
defaults:
  - override /model: twincaps
  - override /data: omniglot
  - override /evaluation: validation
  - _self_

title: Ablation
data:
  preparation_version: 1
evaluation:
  protocols: [verification, within]
  baselines: []
trainer:
  validations: 1

hydra:
  sweeper:
    params:
      ablation: whole,three_rounds,linear_head,no_local_matching,no_centring,no_turns,no_splicing,no_thickening,no_jitter,no_softmax,no_muon
      seed: 0,1,2
