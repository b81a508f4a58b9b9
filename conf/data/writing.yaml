# Real and composed lines, for experiment=line_reader.
name: writing
_target_: twincaps.books.Alphabets
path: null  # a folder with the typed lines of each book in a subfolder
texts: null  # a folder of .txt files, one for each language, to set in the fonts
symbols:
  _target_: twincaps.data.Omniglot
fonts: []  # folders; DejaVu is always there
batches:
  _target_: twincaps.books.WritingDataModule
  typed: 10
  typeset: 2
  episodes: 1
  lines: 6
  validation_batches: 80
