"""What a sweep spends beside training, in this tree and in earlier commits. It needs Linux.

python -m benchmarks.sweeps eac3815
"""

import argparse
import ctypes
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import ON_GPU, REHEARSAL
from twincaps.data.sources.glyphs import draw_glyph

ROOT = Path(__file__).parents[1]
PR_SET_CHILD_SUBREAPER = 36
QUERIES, STEPS_TO_THE_RECORD, RECORD = 10 if REHEARSAL else 3000, (125, 250, 500, 1000, 2000), 0.967
LEAST = [
    *("trainer.max_steps=1", "trainer.validations=1", "evaluation.trials=20", "evaluation.shots=1"),
    *("evaluation.images_per_class=2", "evaluation.max_classes=40", "evaluation.baselines=[]"),
] * REHEARSAL
# A model that costs nothing meets the trials with no baselines, and then twice with them.
BASELINES = f"""
import os, torch, twincaps
from twincaps.data import Omniglot, Preparation
from twincaps.models import Cosine, Siamese
model = Siamese("none", Preparation("raw", 8, 8), torch.nn.Flatten(), Cosine())
for names in ([], [], ["pixels", "hausdorff"], ["pixels", "hausdorff"]):
    start = sum(os.times()[:4])
    twincaps.evaluate(
        model, Omniglot(), trials={20 if REHEARSAL else 10000}, images_per_class=20,
        baselines=names, protocols=["within", "between", "official", "mnist"],
    )
    print(sum(os.times()[:4]) - start)
"""
RATE = """
import sys
from benchmarks.jobs import Job
job = Job(*sys.argv[1:])
print(job.data.images_a_step / job.median_step(9, 50))
"""
Figures = Iterator[tuple[str, float]]


class Tree:
    """A copy of the project, with an empty cache."""

    def __init__(self, root: Path, scratch: Path) -> None:
        self.root, self.scratch = root, scratch

    def run(self, *arguments: object) -> tuple[str, float]:
        """What it prints, and the CPU seconds of every process that it starts."""
        own = {"PYTHONPATH": str(self.root / "src"), "TWINCAPS_CACHE": str(self.scratch / "cache")}
        start, command = sum(os.times()[2:4]), [sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.root, env=os.environ | own, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        with suppress(ChildProcessError):
            while True:
                os.wait()
        return done.stdout, sum(os.times()[2:4]) - start

    def sweep(self, *overrides: str) -> float:
        return self.run(
            "train.py", "-m", *overrides, *LEAST, f"hydra.sweep.dir={self.scratch}/sweep"
        )[1]


def baselines(tree: Tree) -> Figures:
    _, without, first, later = map(float, tree.run("-c", BASELINES)[0].split())
    yield "baselines, first job (CPU s)", first - without
    yield "baselines, a later job (CPU s)", later - without


def six_jobs(tree: Tree) -> Figures:
    short = ("data=omniglot", "trainer=cpu", "trainer.max_steps=24", "evaluation.max_classes=200")
    yield "six jobs of 24 steps (CPU s)", tree.sweep(*short, "seed=range(6)")


def predict(tree: Tree) -> Figures:
    for drawer, (name, count) in enumerate({"references": 20, "queries": QUERIES}.items()):
        (tree.scratch / name).mkdir()
        for number in range(count):
            draw_glyph(number, 0, drawer).save(tree.scratch / name / f"{number}.png")
    command = ("-m", "twincaps", "predict", tree.scratch / "references", tree.scratch / "queries")
    yield "predict (pictures a CPU s)", QUERIES / tree.run(*command, "--device=cpu")[1]


def table(tree: Tree) -> Figures:
    start = time.monotonic()
    tree.sweep("experiment=table", "seed=0")
    yield "one seed of the table (minutes)", (time.monotonic() - start) / 60


def rates(tree: Tree) -> Figures:
    for model in ("deepcaps2", "stacked", "twincaps"):
        recipe = "record" if model == "twincaps" else "table"
        found = tree.run("-c", RATE, f"experiment={recipe}", f"model={model}")[0]
        yield f"{model} (images a second)", float(found.split()[-1])


def record(tree: Tree) -> Figures:
    """Of the shortest run that passes it. Infinite if none does."""
    steps = ",".join(map(str, STEPS_TO_THE_RECORD))
    tree.sweep("experiment=record", "seed=0", "couples.groups=12", f"trainer.max_steps={steps}")
    runs = [json.loads(path.read_bytes()) for path in tree.scratch.glob("sweep/*/metrics.json")]
    passed = [
        run["train_seconds"]
        for run in runs
        for row in run["results"]
        if (row["protocol"], row["views"], "baseline" in row) == ("official", 1, False)
        and row["accuracy"] > RECORD
    ]
    yield "training to 96.7 on official (s)", min(passed, default=float("inf"))


PARTS = {part.__name__: part for part in (baselines, six_jobs, predict)}
FOR_A_GPU = {part.__name__: part for part in (table, rates, record)}


def measured(part: Callable[[Tree], Figures], commit: str | None) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        root = Path(scratch, "tree") if commit else ROOT
        if commit:
            root.mkdir()
            archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
            subprocess.run(["tar", "x"], input=archive, cwd=root, check=True)
        return dict(part(Tree(root, Path(scratch))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commits", nargs="*")
    parser.add_argument("--only", nargs="+", choices=[*PARTS, *FOR_A_GPU])
    arguments = parser.parse_args()
    # A job's processes outlive their parent by a moment, and their time would not be counted.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    print(f"{'':40}", *(f"{name:>12}" for name in [*arguments.commits, "this tree"]), sep="")
    for name in arguments.only or [*PARTS, *FOR_A_GPU]:
        if name in FOR_A_GPU and not (ON_GPU or REHEARSAL):
            print(f"{name:40}not measured: it needs a GPU")
            continue
        sides = [measured((PARTS | FOR_A_GPU)[name], x) for x in [*arguments.commits, None]]
        for title in sides[0]:
            print(f"{title:40}", *(f"{side[title]:12.1f}" for side in sides), sep="", flush=True)
