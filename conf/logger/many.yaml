defaults:
  - wandb@wandb
  - tensorboard@tensorboard
  - _self_

name: many
