"""A backbone on photographs: untuned, and then fine-tuned on every other class.

python -m benchmarks.photos PHOTOS CATALOGUE OUT [OVERRIDE...]

Both folders have a subfolder for each class: PHOTOS with several pictures, CATALOGUE with one.
"""

import argparse
import csv
from pathlib import Path

from benchmarks.measuring import python
from benchmarks.one_shot import accuracy, accuracy_by_turns
from twincaps import Recognizer
from twincaps.images.listing import images_by_class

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
        self.recognizer = recognizer
        self.photos = {label: recognizer.embed(paths) for label, paths in photos.items()}
        self.catalogue = {label: recognizer.embed(catalogue[label][0]) for label in photos}

    def accuracies(self, labels: list[str]) -> str:
        photos = [self.photos[label] for label in labels]
        by_photo = accuracy_by_turns(self.recognizer, photos)
        by_catalogue = accuracy(self.recognizer, [self.catalogue[own] for own in labels], photos)
        return (
            f"{len(labels)} classes: {by_photo:.1%} from a photo, "
            f"{by_catalogue:.1%} from the catalogue"
        )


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
