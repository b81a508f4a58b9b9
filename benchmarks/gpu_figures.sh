#!/usr/bin/env bash
# Takes every figure that the docs mark "not measured". Run it again to go on after a stop.
set -euo pipefail
export PATH=".venv/bin:$PATH"

sweep() {
    name=$1
    shift
    python train.py -m trainer=gpu "hydra.sweep.dir=outputs/gpu-$name" "$@"
}

# A GPU needs a larger batch to be busy. Each table gives the training time of each length.
time sweep record experiment=record seed=0,1,2 couples.groups=12 trainer.max_steps=500,3000
sweep minimal experiment=minimal seed=0,1,2 couples.groups=12 trainer.max_steps=2000
sweep table experiment=table
sweep mnist experiment=stacked_mnist couples.groups=4 trainer.max_steps=12000
sweep ablation experiment=ablation couples.groups=12 trainer.max_steps=1200
python -m benchmarks | tee outputs/gpu-benchmarks.txt
