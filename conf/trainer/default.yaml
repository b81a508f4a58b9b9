max_steps: ${oc.select:task.steps,${oc.select:data.steps,${oc.select:model.steps,1}}}  # the schedule follows it
validations: 5
accelerator: auto  # a GPU if there is one
strategy: single
devices: 1
num_nodes: 1
precision: auto  # bf16-mixed where the hardware has it, else 32-true
compile: false
accumulate_grad_batches: 1  # a step's groups go through in this many parts, to save memory
