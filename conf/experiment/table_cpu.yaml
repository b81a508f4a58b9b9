# @package _global_
# The table's models, cut to about half an hour on 2 cores. Run it with -m.
defaults:
  - table
  - _self_

title: A short run of the chapter's models, not the reproduction
couples:
  batch_size: 32
steps_by_model: {koch: 150, sabour: 180, deepcaps1: 700, deepcaps2: 700, stacked: 1000}
trainer:
  max_steps: ${oc.select:steps_by_model.${model.name},500}
  validations: 1
evaluation:
  protocols: [verification, within, between, official, mnist]
  baselines: [chance, pixels]
  shots: 5
  trials: 2000
  images_per_class: 6
  max_classes: 330

hydra:
  sweeper:
    params:
      seed: 0
