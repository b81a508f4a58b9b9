defaults:
  - base
  - _self_

name: perceptron
height: 16
width: 16
encoder:
  _target_: shapes.Perceptron
  hidden: 256
steps: 300
