# @package _global_
# The chapter's four models by the chapter's own recipe, on table_overnight's budget. Run it with -m.
defaults:
  - table_overnight
  - /recipe/chapter
  - _self_

title: The chapter's table, by the chapter's recipe
variant: null

hydra:
  sweep:
    dir: outputs/as_published
  sweeper:
    params:
      model: koch,sabour,deepcaps1,deepcaps2
