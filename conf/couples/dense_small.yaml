# For large models, in which a picture takes a hundred times a drawing's time and memory.
defaults:
  - dense
  - _self_

classes: 10
images: 2
