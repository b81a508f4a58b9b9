# The chapter's Algorithm 1: two images to a couple.
_target_: twincaps.data.Listed
batch_size: 128  # couples in a step, over all ranks
different_per_similar: 1.0
