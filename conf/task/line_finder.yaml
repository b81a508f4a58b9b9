# model=line_finder chooses it.
defaults:
  - base
  - _self_

_target_: twincaps.books.task.NetworkTask
module:
  _target_: twincaps.books.LineFinderModule
datamodule: ${data.batches}
pretrained: books/weights/line_finder.safetensors
