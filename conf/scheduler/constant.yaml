_target_: twincaps.training.constant
