"""What `Recognizer.adapt` gains, on folders with a subfolder for each class.

python -m benchmarks.adapting FOLDER... [--model FILE] [--pools N...]

A class's first picture is its reference, its odd ones are the pool, and the rest are the test.
In the uneven pool, a fifth of the classes have no reference, and so are unknown symbols. The others
keep from none to all of their pictures. --pools only times shaken copies of the first one's pool.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from twincaps import Prediction, Recognizer, TwincapsError
from twincaps.images.decoding import decode
from twincaps.images.listing import images_by_class

UNEVEN_SHARES = (0, 0.2, 0.5, 1, 1, 0, 0.35, 1)

Classes = list[list[Path]]


def enrolled(model: str | None, classes: Classes) -> Recognizer:
    recognizer = Recognizer.load(model)
    for label, own in enumerate(classes):
        recognizer.add(str(label), own[0])
    return recognizer


def answers(recognizer: Recognizer, pictures: list[Path]) -> Iterator[Prediction]:
    """A picture that cannot be read is left out of the test."""
    for picture in pictures:
        with suppress(TwincapsError):
            yield from recognizer.predict(picture, top=1)


def figures(model: str | None, known: Classes, unknown: Classes, sizes: list[int]) -> np.ndarray:
    """Before and after: accuracy by class, accuracy weighted as the pool is, and false accepts."""
    recognizer, found = enrolled(model, known), []
    pool = [path for own, size in zip(known, sizes, strict=True) for path in own[1::2][:size]]
    pool += [path for own in unknown for path in own[1::2]]
    for is_adapted in (False, True):
        start = time.perf_counter()
        if is_adapted:
            recognizer.adapt(pool)
        seconds = time.perf_counter() - start
        right = [
            np.mean([each.label == str(label) for each in answers(recognizer, own[2::2])])
            for label, own in enumerate(known)
        ]
        accepted = [each.known for own in unknown for each in answers(recognizer, own[2::2])]
        rates = np.mean(right), np.average(right, weights=sizes), np.mean(accepted or [0])
        found.append([*100 * np.array(rates), seconds])
    return np.array(found).T


def both_pools(model: str | None, classes: Classes) -> np.ndarray:
    even = figures(model, classes, [], [len(own[1::2]) for own in classes])
    shuffled = [classes[place] for place in np.random.default_rng(0).permutation(len(classes))]
    known, unknown = shuffled[len(classes) // 5 :], shuffled[: len(classes) // 5]
    sizes = np.ceil(np.resize(UNEVEN_SHARES, len(known)) * [len(own[1::2]) for own in known])
    return np.vstack(
        [even[0], figures(model, known, unknown, sizes.astype(int).tolist())[:3], even[3]]
    )


def described(found: np.ndarray) -> str:
    names = "even pool", "uneven: all classes alike", "queries as uneven", "false accepts"
    said = (f"{name} {a:.1f} -> {b:.1f}" for name, (a, b) in zip(names, found, strict=False))
    return f"{', '.join(said)}; the even pool took {found[-1, 1]:.0f} s"


def seconds_for(model: str | None, classes: Classes, size: int) -> float:
    pictures = [decode(path).convert("L") for own in classes for path in own[1::2]]
    pool = [
        pictures[n % len(pictures)].rotate(angle, Image.Resampling.BILINEAR, fillcolor=255)
        for n, angle in enumerate(np.random.default_rng(0).uniform(-8, 8, size))
    ]
    recognizer, start = enrolled(model, classes), time.perf_counter()
    recognizer.adapt(pool)
    return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--pools", nargs="+", type=int, default=[])
    given = parser.parse_args()
    sets = [list(images_by_class(folder).values()) for folder in given.folders]
    for size in given.pools:
        print(f"{size:,} pictures: {seconds_for(given.model, sets[0], size):.0f} s", flush=True)
    if not given.pools:
        results = []
        for folder, classes in zip(given.folders, sets, strict=True):
            results.append(both_pools(given.model, classes))
            print(f"{folder.name}: {described(results[-1])}", flush=True)
        print(f"Mean: {described(np.mean(results, 0))}")
