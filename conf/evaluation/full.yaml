defaults:
  - quick
  - _self_

protocols: [verification, within, between, official, open_set, mnist, small_changes, styles]
baselines: [chance, pixels, hausdorff]
shots: 19
trials: 10000
images_per_class: 20
