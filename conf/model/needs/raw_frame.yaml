data:
  preparation: raw
  augmentation:
    degrees: 0
    stretch: 0.0
    shift: 0.0
    turns: false
    splice: 0.0
    thicken: 0.0
