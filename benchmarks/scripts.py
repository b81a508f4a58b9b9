"""A model on symbols from outside Omniglot: one shot, among all of a set's classes.

python -m benchmarks.scripts FOLDER... [--model FILE]

A folder has a subfolder for each class. Or it is a set of pages: `references` has such subfolders,
and `boxes/NAME.json` lists each line of `pages/NAME.*`, and each symbol's `label` and `box`.
"""

import argparse
import json
from pathlib import Path

from PIL import Image

from benchmarks.one_shot import accuracy_by_turns, prepared_folder
from twincaps import Recognizer
from twincaps.evaluation.scoring import embed_images
from twincaps.images.decoding import decode
from twincaps.images.listing import image_files, images_by_class
from twincaps.models import load_model


def boxed_symbols(folder: Path, margin: int) -> list[tuple[str, Image.Image]]:
    symbols = []
    for path in image_files(folder / "pages"):
        page = decode(path)
        for line in json.loads((folder / "boxes" / f"{path.stem}.json").read_bytes()):
            for symbol in line:
                left, top, right, bottom = symbol["box"]
                box = left - margin, top - margin, right + margin, bottom + margin
                symbols.append((symbol["label"], page.crop(box)))
    return symbols


def errors_on_boxes(model: str | None, folder: Path, margin: int) -> str:
    labels, crops = zip(*boxed_symbols(folder, margin), strict=True)
    errors = []
    for references in (1, None):
        recognizer = Recognizer.load(model)
        for label, paths in images_by_class(folder / "references").items():
            recognizer.add(label, paths[:references])
        found = recognizer.predict(crops, top=1)
        wrong = [each.label != label for each, label in zip(found, labels, strict=True)]
        errors.append(sum(wrong) / len(wrong))
    return f"{errors[0]:.1%} errors from each class's first reference, {errors[1]:.1%} from all"


def one_shot(model: str | None, folder: Path) -> str:
    own = load_model(model)
    images = prepared_folder(folder, own)
    embeddings = embed_images(own, images)
    classes = [embeddings[members] for members in images.members]
    return f"{accuracy_by_turns(Recognizer(own), classes):.1%} among {len(classes)} classes"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--margin", type=int, default=2, help="round each box, in pixels")
    given = parser.parse_args()
    for folder in given.folders:
        if (folder / "boxes").is_dir():
            print(f"{folder.name}:", errors_on_boxes(given.model, folder, given.margin), flush=True)
        else:
            print(f"{folder.name}:", one_shot(given.model, folder), flush=True)
