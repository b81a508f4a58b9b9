# What a task of your own may leave unsaid. It must add a name, a module and a datamodule.
_target_: twincaps.jobs.task.Task
monitor: validation/accuracy  # the logged value that chooses the weights
mode: max
