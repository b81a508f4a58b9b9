data:
  preparation: raw
  augmentation:
    degrees: 10
    stretch: 0.1
    shift: 0.035
    turns: false
    splice: 0.0
    thicken: 0.0
