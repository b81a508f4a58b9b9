defaults:
  - base
  - _self_

name: omniglot
_target_: twincaps.data.Omniglot
background: background
validation_alphabets: [Armenian, Bengali, Grantha, Mkhedruli_(Georgian)]
