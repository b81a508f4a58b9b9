# Relation Networks (Sung et al. 2018). It learns by cross-entropy and Muon, which need far fewer
# episodes than their squared error and Adam.
defaults:
  - base
  - _self_
  - needs/raw_frame@_global_
  - override /couples@_global_.couples: episodes_small

name: relationnet
height: 28
width: 28
encoder:
  _target_: twincaps.models.RelationNet
  hidden: 64
head:
  _target_: twincaps.models.Relation
  hidden: 8
default_loss: prototype
steps: 15000
optimizer:
  _target_: twincaps.training.Muon
  lr: 3e-3
