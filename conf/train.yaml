defaults:
  - common
  - _self_
  - model: twincaps_small
  - data: glyphs
  - couples: dense
  - evaluation: quick
  - trainer: default
  - logger: csv
  - experiment: null
  - ablation: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
loss: null  # softmax, bce, contrastive or margin; null takes the model's default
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
        twincaps train                              a minute on synthetic glyphs
        twincaps train data=omniglot
        twincaps train data=folder data.path=mine init=pretrained
        twincaps train -m experiment=table          the chapter's table and curves
        twincaps train resume=outputs/RUN
      Add `--cfg job` to see every key.
