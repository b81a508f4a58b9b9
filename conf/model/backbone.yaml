# A pretrained image model, for photographs. trainer.max_steps=0 only calibrates it.
defaults:
  - base
  - _self_
  - needs/photographs@_global_
  - override /couples@_global_.couples: dense_small

name: backbone
height: 224
width: 224
encoder:
  _target_: twincaps.models.Backbone
  name: facebook/dinov2-small  # on the Hugging Face hub, or a folder
  frozen: false
steps: 40
optimizer:
  lr: 1e-5
