#!/usr/bin/env bash
# Takes every figure that the docs mark "not measured". Run it again to go on after a stop.
# REHEARSAL=1 runs it through on the CPU at the least size, in outputs/rehearsal-*.
set -euo pipefail
export PATH=".venv/bin:$PATH"

folder=outputs/gpu
last=(trainer=gpu)
if [ -n "${REHEARSAL:-}" ]; then
    folder=outputs/rehearsal
    last=(trainer=cpu seed=0 trainer.max_steps=1 trainer.validations=1 evaluation.trials=20
        evaluation.images_per_class=2 evaluation.max_classes=40 evaluation.shots=1
        'evaluation.protocols=[verification]' 'evaluation.baselines=[]')
fi

sweep() {
    name=$1
    shift
    python train.py -m "hydra.sweep.dir=$folder-$name" "$@" "${last[@]}"
}

# A GPU needs a larger batch to be busy. Each table gives the training time of each length.
time sweep record experiment=record seed=0,1,2 couples.groups=12 trainer.max_steps=500,3000
sweep pretrained experiment=pretrained seed=0,1,2 couples.groups=8 trainer.max_steps=12000
sweep minimal experiment=minimal seed=0,1,2 couples.groups=12 trainer.max_steps=2000
sweep table experiment=table
sweep mnist experiment=stacked_mnist couples.groups=4 trainer.max_steps=12000
sweep ablation experiment=ablation couples.groups=12 trainer.max_steps=1200
python -m benchmarks.sweeps eac3815 --only table rates record | tee "$folder-sweeps.txt"
python -m benchmarks | tee "$folder-benchmarks.txt"
