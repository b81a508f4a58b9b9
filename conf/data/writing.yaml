# Lines composed from drawings and fonts, for experiment=line_reader.
name: writing
_target_: twincaps.books.Alphabets
symbols:
  _target_: twincaps.data.Omniglot
fonts: []  # folders; DejaVu is always there
batches:
  _target_: twincaps.books.WritingDataModule
  episodes: 2
  lines: 10
  validation_batches: 40
