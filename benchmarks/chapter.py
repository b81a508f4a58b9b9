"""The chapter's five models, each over a short run of `train.py`, against the first release's."""

import json
import subprocess
import tarfile
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.measuring import (
    DEVICE,
    REHEARSAL,
    Comparison,
    median_seconds,
    mixed_precision,
    python,
)

ROOT, FIRST_RELEASE = Path(__file__).parents[1], "88c93d5"
MODELS = ("koch", "sabour", "deepcaps1", "deepcaps2", "stacked")
STEPS, COUPLES = (1, 2) if REHEARSAL else (30, 32)
SETTINGS = (
    *("experiment=table", f"couples.batch_size={COUPLES}", f"trainer.max_steps={STEPS}"),
    # So little evaluation that the peak of memory is training's.
    *("trainer.validations=1", "evaluation.splits=[validation]", "evaluation.baselines=[]"),
    *("evaluation.protocols=[verification]", "evaluation.images_per_class=2"),
    *("evaluation.max_classes=40", "evaluation.trials=100"),
)


def run(model: str, tree: Path) -> float:
    """The seconds of training, warm-up included."""
    with TemporaryDirectory() as folder:
        arguments = (*SETTINGS, f"model={model}", f"hydra.run.dir={folder}")
        python(tree / "train.py", *arguments, PYTHONPATH=str(tree / "src"))
        seconds = json.loads(Path(folder, "metrics.json").read_bytes())["train_seconds"]
    rate = 2 * COUPLES * STEPS / seconds
    share = rate * operations_per_image(model) / peak_operations()
    print(f"    {rate:.1f} images/s, {share:.0%} of the matrix-product peak", flush=True)
    return seconds


def released(model: str) -> float:
    with TemporaryDirectory() as tree:
        archive = Path(tree, "tree.tar")
        subprocess.run(["git", "-C", ROOT, "archive", "-o", archive, FIRST_RELEASE], check=True)
        with tarfile.open(archive) as files:
            files.extractall(tree, filter="data")
        return run(model, Path(tree))


def operations_per_image(name: str) -> float:
    """Of the encoder, forward and backward, by the direct sums. A fast path may need fewer."""
    from tests.makers import shipped_model

    model = shipped_model(name).to("meta")
    with FlopCounterMode(display=False) as counter:
        model(torch.empty(2, *model.preparation.shape, device="meta")).sum().backward()
    return counter.get_total_flops() / 2


def peak_operations() -> float:
    """In a second, on large square matrices in the precision that training uses."""
    side = 2048 if DEVICE.type == "cpu" else 8192
    with mixed_precision():
        matrix = torch.rand(side, side, device=DEVICE) @ torch.eye(side, device=DEVICE)
    return 2 * side**3 / median_seconds(lambda: matrix @ matrix)


COMPARISONS = {
    model: Comparison(
        f"{STEPS} steps of {model}, {COUPLES} couples each",
        {"now": partial(run, model, ROOT), FIRST_RELEASE: partial(released, model)},
    )
    for model in MODELS
}
