defaults:
  - default
  - _self_

accelerator: gpu
strategy: ddp
devices: auto  # on each node
