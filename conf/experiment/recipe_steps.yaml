# @package _global_
# sabour, from the chapter's recipe to ours, one change at a time. Run it with -m.
defaults:
  - short_trials
  - _self_

title: From the chapter's recipe to ours

hydra:
  sweep:
    dir: outputs/recipe_steps
  sweeper:
    params:
      model: sabour
      recipe: chapter,weights,centring,jitter,decay,schedule
