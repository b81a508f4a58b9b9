# wandb sweep examples/wandb_sweep.yaml, then the `wandb agent` command that it prints.
project: twincaps
program: train.py
method: bayes
run_cap: 20
metric:
  name: validation/accuracy
  goal: maximize
parameters:
  model.optimizer.lr:
    distribution: log_uniform_values
    min: 0.0003
    max: 0.02
  model.optimizer.weight_decay:
    distribution: log_uniform_values
    min: 0.001
    max: 0.3
command:
  - ${env}
  - ${interpreter}
  - ${program}
  - data=omniglot
  - evaluation=validation
  - logger=wandb
  - ${args_no_hyphens}
