# Pages with their lines, for experiment=line_finder.
name: layouts
_target_: twincaps.books.Layouts
path: null  # a folder of PAGE or ALTO files; null is layout/teach in the data folder
composed: 1400  # further pages, written in these symbols and fonts
symbols:
  _target_: twincaps.data.Omniglot
fonts: []  # folders; DejaVu is always there
batches:
  _target_: twincaps.books.LayoutDataModule
  crops: 8
  composed_share: 0.5
  validation_batches: 40
