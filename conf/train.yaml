defaults:
  - common
  - _self_
  - task: twin
  - couples: dense
  - data: glyphs
  - model: twincaps_small  # after those three, since a model may need its own
  - scheduler: one_cycle
  - callbacks: default
  - evaluation: quick
  - trainer: default
  - logger: csv
  - overlay: null  # `init` chooses it
  - experiment: null
  - ablation: null
  - recipe: null
  - search: null
  - debug: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
loss: null  # softmax, bce, contrastive, prototype, margin or a `_target_`; null is the model's own
miner: null  # a `_target_`, for a loss on embeddings
resume: null  # a run's folder
init: null  # a model file, or `pretrained`
jobs_per_gpu: 1  # for a sweep with hydra/launcher=joblib

# With `init`, these take the place of the model's steps and learning rate.
fine_tuning:
  steps: 200
  lr: 5e-4

hydra:
  run:
    dir: ${run_folder:${resume},outputs/${now:%Y%m%d-%H%M%S-%f}}
  help:
    header: "twincaps train: train a model, then evaluate it on classes that it never saw."
    footer: |
      Examples:
        twincaps train                              a demonstration on synthetic glyphs
        twincaps train data=omniglot
        twincaps train data=folder data.path=mine init=pretrained
        twincaps train -m experiment=table          the chapter's table and curves, on a GPU
        twincaps train -m experiment=table_overnight
        twincaps train resume=outputs/RUN
      Add `--cfg job` to see every key.
