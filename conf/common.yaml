trust: false  # let a model file build classes from outside twincaps

hydra:
  output_subdir: null  # a run keeps its resolved config.yaml instead
  job:
    chdir: false
  sweep:
    dir: outputs/sweep-${now:%Y%m%d-%H%M%S-%f}
    subdir: ${job_name:}
  callbacks:
    sweep:
      _target_: twincaps.jobs.sweep.Sweep
  help:
    template: |
      ${hydra.help.header}

      Choose with group=option, and set any key with key=value:
      $APP_CONFIG_GROUPS
      ${hydra.help.footer}
