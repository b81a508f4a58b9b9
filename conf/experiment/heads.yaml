# @package _global_
# deepcaps1's 20 lengths under deepcaps2's dense layers, by table_overnight's recipe. Run it with -m.
defaults:
  - table_overnight
  - _self_

title: The capsules' lengths under dense layers
variant: dense layers
model:
  head:
    _target_: twincaps.models.VectorDifference

hydra:
  sweep:
    dir: outputs/heads
  sweeper:
    params:
      model: deepcaps1
