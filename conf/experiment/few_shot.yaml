# @package _global_
# The few-shot literature's table: 5 and 20 ways, 1 and 5 shots. Run it with -m.
defaults:
  - override /model: protonet
  - override /data: omniglot_vinyals
  - _self_

title: Few-shot classification on Vinyals's split
data:
  preparation_version: 1
steps_by_model: {twincaps: 9000}
trainer:
  max_steps: ${oc.select:steps_by_model.${model.name},${model.steps}}
evaluation:
  protocols: [between]
  baselines: [chance]
  ways: 20
  more_ways: [5]
  max_ways: 20
  shots: 5
  trials: 20000
  images_per_class: 20
  max_classes: 2000

hydra:
  sweeper:
    params:
      model: protonet,matchingnet,relationnet,twincaps
