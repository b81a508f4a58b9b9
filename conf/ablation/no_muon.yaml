# @package _global_
variant: AdamW in place of Muon
model:
  optimizer:
    _target_: torch.optim.AdamW
