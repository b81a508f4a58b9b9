# Up for a tenth of the steps (+scheduler.warm_up), then straight down to zero.
_target_: twincaps.training.one_cycle
