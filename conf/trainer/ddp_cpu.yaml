defaults:
  - default
  - _self_

accelerator: cpu
strategy: ddp
devices: 2
