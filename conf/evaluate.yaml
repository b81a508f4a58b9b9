defaults:
  - common
  - _self_
  - data: glyphs
  - evaluation: quick
  - trainer: default
  - logger: csv
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

model_path: null  # a model file, or `pretrained`

hydra:
  run:
    dir: outputs/${now:%Y%m%d-%H%M%S-%f}
  help:
    header: "twincaps evaluate: score a model file. The data and trials default to those of its run."
    footer: |
      Examples:
        twincaps evaluate model_path=outputs/RUN/model.safetensors
        twincaps evaluate model_path=pretrained data=omniglot evaluation=full
      Add `--cfg job` to see every key.
