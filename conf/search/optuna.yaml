# @package _global_
# Search on the validation score. Add a key to the search with 'key=interval(a,b)' or key=a,b.
defaults:
  - override /hydra/sweeper: optuna

search: optuna
evaluation:
  splits: [validation]

hydra:
  mode: MULTIRUN
  sweeper:
    direction: maximize
    n_trials: 20
    n_jobs: 1
    max_failure_rate: 1.0  # a rate that is too high ends a trial, and not the search
    sampler:
      seed: 0  # so that the same command, on the same folder, goes on where it stopped
    params:
      model.optimizer.lr: tag(log, interval(3e-4, 2e-2))
      model.optimizer.weight_decay: tag(log, interval(1e-3, 0.3))
