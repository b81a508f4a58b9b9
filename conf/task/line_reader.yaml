# model=line_reader chooses it.
defaults:
  - base
  - _self_

_target_: twincaps.books.task.NetworkTask
module:
  _target_: twincaps.books.LineReaderModule
datamodule: ${data.batches}
pretrained: books/weights/line_reader.safetensors
