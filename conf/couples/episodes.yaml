# Few-shot tasks, as Snell et al. (2017) train on them.
_target_: twincaps.data.Episodes
groups: 1  # episodes in a step, over all ranks
ways: 60
shots: 1
queries: 5
