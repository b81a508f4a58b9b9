# Prototypical Networks (Snell et al. 2017), as published: on the raw frame, with no jitter.
defaults:
  - base
  - _self_
  - needs/raw_frame@_global_
  - override /couples@_global_.couples: episodes

name: protonet
height: 28
width: 28
encoder:
  _target_: twincaps.models.ProtoNet
  hidden: 64
  blocks: 4
head:
  _target_: twincaps.models.SquaredDistance
default_loss: prototype
steps: 5000
