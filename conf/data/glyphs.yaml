# Synthetic alphabets. No download.
defaults:
  - base
  - _self_

name: glyphs
_target_: twincaps.data.Glyphs
train_alphabets: 16
held_out_alphabets: 3
characters: 20
drawers: 10
steps: 300  # a demonstration: this takes the place of the model's steps
