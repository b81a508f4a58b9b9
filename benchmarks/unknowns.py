"""How often `known` accepts unknown symbols and known ones, by the numbers of classes and shots.

python -m benchmarks.unknowns SET... [--model FILE] [--false-accept RATE]

A set is Omniglot's `validation` or `test` split, or a folder with a subfolder for each class.
"""

import argparse
from pathlib import Path

from benchmarks.one_shot import prepared_folder
from twincaps.data import Omniglot
from twincaps.data.image_set import ImageSet
from twincaps.evaluation.open_set import open_set_answers
from twincaps.evaluation.scoring import embed_images
from twincaps.evaluation.trials import most_ways
from twincaps.models import Siamese, load_model

QUERIES = 4000  # of each kind
SIZES = ((5, True), (20, True), (5, False), (20, False), (100, False), (500, False))
MIN_UNKNOWN_CLASSES = 4


def loaded(name: str, model: Siamese) -> ImageSet:
    if name in ("validation", "test"):
        return Omniglot().load(name, model.preparation)
    return prepared_folder(Path(name), model)


def measure(name: str, model: Siamese, false_accept: float) -> None:
    images = loaded(name, model)
    embeddings = embed_images(model, images)
    for classes, within in SIZES if len(images.group_members) > 1 else SIZES[2:]:
        for shots in (1, 5):
            if most_ways(images, within, shots) < classes + MIN_UNKNOWN_CLASSES:
                continue
            right, accepted = open_set_answers(
                model,
                images,
                embeddings,
                within=within,
                classes=classes,
                shots=shots,
                count=QUERIES,
                seed=0,
                false_accept=false_accept,
                calibration_for=lambda _: model.calibration,
            )
            print(
                f"{Path(name).name}, {classes} classes{' of one group' * within}, {shots} each: "
                f"accepts {accepted.outcomes.mean():.1%} of unknowns, and "
                f"{right.outcomes.mean():.1%} of known ones with the right label",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--false-accept", type=float, default=0.05)
    given = parser.parse_args()
    for name in given.sets:
        measure(name, load_model(given.model), given.false_accept)
