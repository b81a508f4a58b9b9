"""The classifiers that easyfsl has too, on the same embeddings and episodes.

python -m benchmarks.classifiers FOLDER PYTHON [--model FILE]

PYTHON is that of an environment with easyfsl, which needs torchvision. Each side has one thread,
and its time is the least of up to three, in CPU seconds.
"""

import argparse
import json
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from benchmarks.one_shot import prepared_folder
from twincaps.classifiers import BUILT_IN
from twincaps.evaluation.episodes import Embedded, answered, fitted_episodes
from twincaps.evaluation.scoring import embed_images
from twincaps.evaluation.settings import EvaluationSettings
from twincaps.evaluation.trials import EpisodeTrials
from twincaps.models import load_model


def theirs(python: str, arrays: dict[str, Any]) -> dict[str, list[float]]:
    with TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "e.npz"), **arrays)
        script = Path(__file__).with_name("easyfsl_side.py")
        command = [python, "-P", str(script), str(path)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def ours(name: str, embedded: Embedded, trials: EpisodeTrials) -> tuple[float, float]:
    start = time.process_time()
    right = answered(embedded, trials, {name: BUILT_IN[name]})[name]
    return float(right.mean()), time.process_time() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("python")
    parser.add_argument("--model")
    given = parser.parse_args()
    torch.set_num_threads(1)
    model = load_model(given.model)
    images = prepared_folder(given.folder, model)
    embedded = Embedded(model, embed_images(model, images))
    for trials in fitted_episodes(images, EvaluationSettings(ways=5, shots=5), given.folder.name):
        print(f"References {trials.references.shape}, queries {trials.queries.shape}")
        arrays = vars(trials) | {"embeddings": embedded.embeddings, "labels": images.labels}
        for name, (peer, longer, by_loader) in theirs(given.python, arrays).items():
            accuracy, seconds = min(ours(name, embedded, trials) for _ in range(2))
            print(
                f"  {name:14} {accuracy:.2%} in {seconds:.3f} s. easyfsl: {peer:.2%} in "
                f"{longer:.3f} s, {longer / seconds:.1f}× as long; by its loader, "
                f"{by_loader / seconds:.1f}×",
                flush=True,
            )
