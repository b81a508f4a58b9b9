"""How pure `discover`'s folders are, on pages whose symbols have true boxes.

python -m benchmarks.books.discovery FOUND BOXES

FOUND is what `discover` wrote, and BOXES is a folder as in benchmarks/scripts.py.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np

MIN_OVERLAP = 0.5


def true_label(picture: Path, boxes: Path) -> str | None:
    """Its name holds its page and its box. None if it is not one whole symbol."""
    _, *page, left, top, right, bottom = picture.stem.split("-")
    lines = json.loads((boxes / f"{'-'.join(page)}.json").read_bytes())
    symbols = [symbol for line in lines for symbol in line]
    ours, theirs = np.array([left, top, right, bottom], int), np.array([s["box"] for s in symbols])
    shared = (
        (np.minimum(ours[2:], theirs[:, 2:]) - np.maximum(ours[:2], theirs[:, :2])).clip(0).prod(1)
    )
    overlaps = shared / (
        (ours[2:] - ours[:2]).prod() + (theirs[:, 2:] - theirs[:, :2]).prod(1) - shared
    )
    return symbols[overlaps.argmax()]["label"] if overlaps.max() > MIN_OVERLAP else None


if __name__ == "__main__":
    found, boxes = map(Path, sys.argv[1:])
    kinds = [
        Counter(true_label(each, boxes) for each in kind.iterdir()) for kind in found.glob("*/")
    ]
    for least in (1, 3):
        own = [kind for kind in kinds if kind.total() >= least]
        pure = sum(max((n for label, n in kind.items() if label), default=0) for kind in own)
        count = sum(kind.total() for kind in own)
        print(
            f"{len(own)} folders of {least} or more hold {count} pictures, {pure / count:.1%} pure"
        )
