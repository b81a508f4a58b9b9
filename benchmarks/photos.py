"""A backbone on photographs: untuned, and then fine-tuned on every other class.

python -m benchmarks.photos PHOTOS CATALOGUE OUT [OVERRIDE...]

Both folders have a subfolder for each class: PHOTOS with several pictures, CATALOGUE with one.
"""

import argparse
import csv
from pathlib import Path

import torch
from torch import Tensor

from benchmarks.measuring import python
from twincaps import Recognizer
from twincaps.images.listing import images_by_class

TURNS = 4  # each of a class's first pictures is its reference in turn

Classes = dict[str, list[Path]]


def trained(classes: Classes, folder: Path, overrides: list[str]) -> Recognizer:
    """The run validates on a fifth of the classes. A finished one is used again."""
    if not (folder / "metrics.json").exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        listing = Path(f"{folder}.csv")
        with listing.open("w", encoding="utf-8", newline="") as file:
            rows = csv.writer(file)
            rows.writerow(["path", "label", "split"])
            for place, (label, paths) in enumerate(classes.items()):
                split = "train" if place % 5 else "validation"
                rows.writerows([path.resolve(), label, split] for path in paths)
        python(
            *("-m", "twincaps", "train", "model=backbone", "data=folder", f'data.path="{listing}"'),
            *("evaluation=validation", f'hydra.run.dir="{folder}"', *overrides),
        )
    return Recognizer.load(folder / "model.safetensors")


class Embedded:
    def __init__(self, recognizer: Recognizer, photos: Classes, catalogue: Classes) -> None:
        self.score = recognizer.score
        self.photos = {label: recognizer.embed(paths) for label, paths in photos.items()}
        self.catalogue = {label: recognizer.embed(catalogue[label][0]) for label in photos}

    def accuracies(self, labels: list[str]) -> str:
        photos = [self.photos[label] for label in labels]
        by_turn = [
            self._right(
                [own[turn, None] for own in photos],
                [own[torch.arange(len(own)) != turn] for own in photos],
            )
            for turn in range(TURNS)
        ]
        by_catalogue = self._right([self.catalogue[label] for label in labels], photos)
        return (
            f"{len(labels)} classes: {torch.cat(by_turn).mean():.1%} from a photo, "
            f"{by_catalogue.mean():.1%} from the catalogue"
        )

    def _right(self, references: list[Tensor], queries: list[Tensor]) -> Tensor:
        truth = torch.tensor([place for place, own in enumerate(queries) for _ in own])
        return (self.score(torch.cat(queries), torch.cat(references)).argmax(1) == truth).float()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("photos", "catalogue", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("overrides", nargs="*", help="for the fine-tuning, such as seed=1")
    given = parser.parse_args()
    photos, catalogue = images_by_class(given.photos), images_by_class(given.catalogue)
    labels = sorted(photos)
    seen, unseen = ({label: photos[label] for label in labels[half::2]} for half in (0, 1))

    untuned = trained(seen, given.out / "untuned", ["trainer.max_steps=0"])
    embedded = Embedded(untuned, photos, catalogue)
    print("Untuned, all", embedded.accuracies(labels))
    print("Untuned, the other", embedded.accuracies([*unseen]), flush=True)
    tuned = trained(seen, given.out / " ".join(["tuned", *given.overrides]), given.overrides)
    print("Fine-tuned, the other", Embedded(tuned, unseen, catalogue).accuracies([*unseen]))
