# Up for a tenth of the steps (+scheduler.warm_up), then down along half a cosine.
_target_: twincaps.training.cosine
