"""The lines that a reader learnt from. They are the book's own, so they lie in a file apart."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from twincaps.books.writing.labelled_line import ROWS, UNSURE, LabelledLine, TypedLine
from twincaps.books.writing.training_set import TrainingSet
from twincaps.formats.tensors import read_checked, with_checksum

KEY, FORMAT, SUFFIX = "twincaps_lines", 1, ".lines"

Arrays = dict[str, np.ndarray]


def lines_path(reader: Path) -> Path:
    return reader.with_name(reader.name + SUFFIX)


def lines_bytes(training_set: TrainingSet) -> bytes:
    """Empty, if it has no lines and no texts."""
    lines, typed = training_set.lines, training_set.typed
    if not (lines or typed or training_set.texts):
        return b""
    shapes = [(x.width, len(x.classes), x.has_spaces, x.is_typed) for x in lines]
    arrays = {
        "lines": np.array(shapes, np.int64).reshape(-1, 4),
        "line_pixels": joined([x.pixels for x in lines], np.uint8),
        "line_centres": joined([x.centres for x in lines], np.float32),
        "line_classes": joined([x.classes for x in lines], np.int64),
        "typed_widths": np.array([x.width for x in typed], np.int64),
        "typed_pixels": joined([x.pixels for x in typed], np.uint8),
    }
    description = {"format": FORMAT, "typed": [x.text for x in typed], "texts": training_set.texts}
    return with_checksum(
        {name: torch.from_numpy(own) for name, own in arrays.items()}, KEY, description
    )


def with_lines(training_set: TrainingSet, path: Path) -> TrainingSet:
    description, tensors = read_checked(path, KEY, FORMAT)
    arrays = {name: own.numpy() for name, own in tensors.items()}
    typed = map(
        TypedLine, _pictures(arrays["typed_pixels"], arrays["typed_widths"]), description["typed"]
    )
    lines = _labelled(arrays, len(training_set.glyphs))
    return replace(training_set, lines=lines, typed=list(typed), texts=description["texts"])


def lines_of_version_1(arrays: Arrays, classes: int) -> list[LabelledLine]:
    """Such a reader held them itself. Only typed ones had spaces. A mask stood for `UNSURE`."""
    lines = _labelled(arrays | {"lines": arrays["lines"][:, [0, 1, 2, 2]]}, classes)
    migrated = []
    for line, is_scored in zip(
        lines, parted(arrays["line_is_scored"], arrays["lines"][:, 0]), strict=True
    ):
        starts = np.flatnonzero(np.diff(is_scored.astype(int), prepend=1) < 0)
        centres, every = np.r_[line.centres, starts], np.r_[line.classes, [UNSURE] * len(starts)]
        order = np.argsort(centres, kind="stable")
        migrated.append(replace(line, centres=centres[order], classes=every[order].astype(int)))
    return migrated


def _labelled(arrays: Arrays, count: int) -> list[LabelledLine]:
    (widths, counts, *flags), classes = arrays["lines"].T, arrays["line_classes"]
    if not ((classes >= UNSURE) & (classes < count)).all():
        raise ValueError("its parts do not match")
    labels = parted(arrays["line_centres"], counts), parted(classes, counts)
    marks: Any = (map(bool, own) for own in flags)
    return list(map(LabelledLine, _pictures(arrays["line_pixels"], widths), *labels, *marks))


def _pictures(pixels: np.ndarray, widths: np.ndarray) -> list[np.ndarray]:
    return [own.reshape(ROWS, -1) for own in parted(pixels, ROWS * widths)]


def joined(arrays: list[np.ndarray], kind: type) -> np.ndarray:
    return np.concatenate(
        [np.zeros(0, kind), *(own.ravel() for own in arrays)], dtype=kind, casting="unsafe"
    )


def parted(whole: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    if sizes.sum() != len(whole):
        raise ValueError("its parts do not match")
    return np.split(whole, sizes.cumsum())[:-1]
