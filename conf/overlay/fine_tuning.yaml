# @package _global_
# Laid over the model's recipe when `init` is set. An experiment or a typed key still wins.
model:
  steps: ${fine_tuning.steps}
  optimizer:
    lr: ${fine_tuning.lr}
trainer:
  max_steps: ${model.steps}
