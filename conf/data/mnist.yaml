defaults:
  - base
  - _self_

name: mnist
_target_: twincaps.data.Mnist
augmentation:  # turned, a 6 is a 9
  degrees: 10
  stretch: 0.1
  turns: false
  splice: 0.0
  thicken: 0.0
