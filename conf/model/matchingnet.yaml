# Matching Networks (Vinyals et al. 2016), without full context embeddings, as they ran on Omniglot.
defaults:
  - protonet
  - _self_

name: matchingnet
head:
  _target_: twincaps.models.Attention
