# @package _global_
# One step of everything: training, validation, a checkpoint, each protocol and the report.
title: A run for debugging, whose accuracies mean nothing
trainer:
  max_steps: 1
  validations: 1
evaluation:
  trials: 20
  images_per_class: 2
  max_classes: 50

hydra:
  sweep:
    dir: outputs/debug-${now:%Y%m%d-%H%M%S-%f}  # and not an experiment's own folder
