# For a head that runs a network on each couple: a sixth as many couples in a step.
defaults:
  - episodes
  - _self_

ways: 40
queries: 2
