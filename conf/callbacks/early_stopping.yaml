early_stopping:
  _target_: lightning.pytorch.callbacks.EarlyStopping
  monitor: validation/accuracy
  mode: max
  patience: 2  # validations, of which there are trainer.validations
  min_delta: 0.0
  check_on_train_epoch_end: false
