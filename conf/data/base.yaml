# What a data set may leave unsaid. It must add a name and a `_target_`, which gets its other keys.
preparation: ink  # ink, raw or photo
preparation_version: 4
augmentation:
  degrees: 15
  stretch: 0.16
  shift: 0.035
  turns: true
  splice: 0.5
  thicken: 0.3
  lighting: 0.25
  warp: 0
  elongate: 0
  fragments: 0
  neighbours: 0
  dots: 0
  rough: 0
  coarse: 0
