name: wandb
project: twincaps
entity: null
