# The few-shot literature's protocol: 5 ways, with 1 and 5 shots.
defaults:
  - quick
  - _self_

protocols: [episodes]
ways: 5
shots: 5
images_per_class: 1000
max_classes: 2000
