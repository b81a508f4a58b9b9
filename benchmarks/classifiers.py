"""The classifiers that easyfsl has too, on the same embeddings and episodes.

python -m benchmarks.classifiers FOLDER PYTHON [--model FILE]

PYTHON is that of an environment with easyfsl, which needs torchvision.
"""

import argparse
import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from benchmarks.measuring import median_seconds
from benchmarks.one_shot import prepared_folder
from twincaps.classifiers import BUILT_IN
from twincaps.evaluation.episodes import Embedded, answered, fitted_episodes
from twincaps.evaluation.scoring import embed_images
from twincaps.evaluation.settings import EvaluationSettings
from twincaps.evaluation.trials import EpisodeTrials
from twincaps.models import load_model


def theirs(python: str, embedded: Embedded, trials: EpisodeTrials) -> dict[str, list[float]]:
    with TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "e.npz"), embeddings=embedded.embeddings, **vars(trials))
        script = Path(__file__).with_name("easyfsl_side.py")
        command = [python, "-P", str(script), str(path), str(torch.get_num_threads())]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def ours(name: str, embedded: Embedded, trials: EpisodeTrials) -> tuple[float, float]:
    def accuracy() -> float:
        return float(answered(embedded, trials, {name: BUILT_IN[name]})[name].mean())

    return accuracy(), median_seconds(accuracy, repeats=1 if name == "tim" else 3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("python")
    parser.add_argument("--model")
    given = parser.parse_args()
    model = load_model(given.model)
    images = prepared_folder(given.folder, model)
    embedded = Embedded(model, embed_images(model, images))
    for trials in fitted_episodes(images, EvaluationSettings(ways=5, shots=5), given.folder.name):
        print(f"References {trials.references.shape}, queries {trials.queries.shape}")
        for name, (peer, in_a_loop, by_loader) in theirs(given.python, embedded, trials).items():
            accuracy, seconds = ours(name, embedded, trials)
            print(
                f"  {name:14} {accuracy:.2%} in {seconds:.3f} s. easyfsl: {peer:.2%}, "
                f"{in_a_loop / seconds:.1f}× as long in a bare loop, "
                f"{by_loader / seconds:.1f}× by its own `evaluate`",
                flush=True,
            )
