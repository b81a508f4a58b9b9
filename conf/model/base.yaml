# What a model may leave unsaid. It must add a name, a height, a width and an encoder.
head:
  _target_: twincaps.models.Cosine
default_loss: softmax
steps: 1000
optimizer:
  _target_: torch.optim.AdamW
  _partial_: true
  lr: 3e-3
  weight_decay: 0.05
  fused: true
