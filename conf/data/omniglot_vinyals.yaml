# The few-shot literature's split: 1,028 characters to train, 172 to validate and 423 to test.
defaults:
  - base
  - _self_

name: omniglot_vinyals
_target_: twincaps.data.OmniglotVinyals
turns: true  # each quarter turn of a character is a class of its own
