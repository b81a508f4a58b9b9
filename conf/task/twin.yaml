# A Siamese model learns from couples, and then meets the protocols.
defaults:
  - base
  - _self_

_target_: twincaps.jobs.twin_task.TwinTask
module:
  _target_: twincaps.training.SiameseModule  # with loss=margin, ClassifierModule
datamodule:
  _target_: twincaps.training.CouplesDataModule
