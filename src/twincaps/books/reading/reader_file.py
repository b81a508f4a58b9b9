"""A reader's file: a line reader that has learnt one book, and what it was taught from."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from torch import Tensor

from twincaps.books.network import network_of
from twincaps.books.reading.network import LineReader, Taught
from twincaps.books.writing.composing import ROWS, UNSURE, LabelledLine
from twincaps.books.writing.glyphs import Glyph
from twincaps.books.writing.training_set import Lessons
from twincaps.errors import TwincapsError, UsageError
from twincaps.formats.header import read_header
from twincaps.formats.tensors import read_checked, stored_weights, with_checksum
from twincaps.models.model_file import MALFORMED, restored_model, stored_model
from twincaps.models.references import Meanings, References
from twincaps.models.search import Search
from twincaps.models.siamese import Siamese

KEY, FORMAT, NETWORKS = "twincaps_reader", 1, ("own", "pretrained")
FULL_INK = 200  # a line's byte for an ink of 1, which leaves room for darker


@dataclass(frozen=True)
class Book:
    """`body` is the usual one of its lines, in its pages' pixels. `zoom` is across and down."""

    labels: list[str]
    meanings: Meanings
    direction: str
    body: float | None
    zoom: tuple[float, float]


@dataclass(frozen=True)
class Doubt:
    """As they are in the book's own lines: the median fit, and the mean confidence.

    `strangers` are the percentiles of the confidence that symbols of no class get.
    """

    usual_fit: float
    usual: float
    strangers: list[float]


@dataclass(frozen=True)
class Matcher:
    """The first reading's model, with references under the book's labels."""

    model: Siamese
    references: References

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Of the classes that have references, in `search`."""
        return {label: n for n, label in enumerate(dict.fromkeys(self.references.labels))}

    @cached_property
    def search(self) -> Search:
        classes = np.array([self.numbers[label] for label in self.references.labels])
        return Search(self.model, self.references.embeddings.to(self.model.device), classes)

    def renamed(self, new: Mapping[str, str | None]) -> "Matcher | None":
        references = self.references.renamed(new)
        return Matcher(self.model, references) if references.labels else None


@dataclass(frozen=True)
class Learnt:
    """`pretrained` is the network that its `own` began as, which gives a second opinion.

    `matcher` gives a third, in a book where that is worth having.
    """

    book: Book
    own: Taught
    pretrained: Taught
    lessons: Lessons
    doubt: Doubt
    matcher: Matcher | None

    def to(self, device: torch.device) -> "Learnt":
        for each in (self.own, self.pretrained):
            each.network.to(device)
        matcher = self.matcher and Matcher(self.matcher.model.to(device), self.matcher.references)
        return replace(self, matcher=matcher)

    def renamed(self, labels: Sequence[str | None], meanings: Meanings) -> "Learnt":
        """With a new label for each class. One that gets none is left out."""
        kept = np.flatnonzero([label is not None for label in labels])
        book = replace(self.book, labels=list(filter(None, labels)), meanings=meanings)
        own, pretrained = (
            Taught(x.network, x.prototypes[kept]) for x in (self.own, self.pretrained)
        )
        new = dict(zip(self.book.labels, labels, strict=True))
        matcher = self.matcher and self.matcher.renamed(new)
        return Learnt(book, own, pretrained, self.lessons.of_classes(kept), self.doubt, matcher)


def is_reader(path: Path) -> bool:
    return KEY in read_header(path).metadata


def reader_bytes(learnt: Learnt) -> bytes:
    lessons = learnt.lessons
    glyphs = [(number, glyph) for number, own in enumerate(lessons.glyphs) for glyph in own]
    lines = lessons.lines
    arrays = {
        "widths": lessons.widths,
        "gaps": lessons.gaps,
        "glyphs": np.reshape(
            [(n, *g.picture.size, g.left, g.right, g.middle, g.scale, g.wander) for n, g in glyphs],
            (-1, 8),
        ),
        "glyph_pixels": _joined([np.asarray(glyph.picture) for _, glyph in glyphs], np.uint8),
        "lines": np.array(
            [(x.ink.shape[1], len(x.classes), x.has_spaces) for x in lines], np.int64
        ).reshape(-1, 3),
        "line_pixels": _joined([np.rint(FULL_INK * x.ink).clip(0, 255) for x in lines], np.uint8),
        "line_is_scored": _joined([x.is_scored for x in lines], np.uint8),
        "line_centres": _joined([x.centres for x in lines], np.float32),
        "line_classes": _joined([x.classes for x in lines], np.int64),
    }
    tensors = {name: torch.tensor(array) for name, array in arrays.items()}
    for name in NETWORKS:
        network, prototypes = getattr(learnt, name)
        tensors[f"{name}_prototypes"] = prototypes.contiguous()
        tensors |= {f"{name}.{k}": v for k, v in stored_weights(network, half=True).items()}
    description = {"format": FORMAT, **asdict(learnt.book), "doubt": asdict(learnt.doubt)}
    if learnt.matcher:
        description["matcher"], own = stored_model(learnt.matcher.model, learnt.matcher.references)
        tensors |= {f"matcher.{name}": tensor for name, tensor in own.items()}
    architectures = {name: getattr(learnt, name).network.architecture for name in NETWORKS}
    return with_checksum(tensors, KEY, description | architectures)


def load_reader(path: Path) -> Learnt:
    """On the CPU."""
    if not path.is_file():
        raise TwincapsError(f"There is no file {path}. `twincaps learn` writes a reader.")
    try:
        return _from_stored(*read_checked(path, KEY, FORMAT))
    except (SafetensorError, OSError, UsageError, *MALFORMED) as error:
        raise TwincapsError(
            f"{path} is damaged, or is no reader ({type(error).__name__}: {str(error)[:200]}). "
            "`twincaps learn` writes one."
        ) from error


def _from_stored(description: dict[str, Any], tensors: dict[str, Tensor]) -> Learnt:
    learnt, pretrained = (_taught(name, description, tensors) for name in NETWORKS)
    arrays = {name: own.numpy() for name, own in tensors.items()}
    labels, (across, down) = [str(own) for own in description["labels"]], description["zoom"]
    meanings = {label: text and str(text) for label, text in description["meanings"].items()}
    book = Book(labels, meanings, description["direction"], description["body"], (across, down))
    classes = arrays["line_classes"]
    if (
        arrays["widths"].shape != (len(labels),)
        or not ((classes >= UNSURE) & (classes < len(labels))).all()
        or not 0.1 < min(across, down) <= max(across, down) < 10
    ):
        raise ValueError("its parts do not match")

    glyphs: list[list[Glyph]] = [[] for _ in labels]
    sizes = arrays["glyphs"][:, 1:3].astype(int)
    pictures = _parted(arrays["glyph_pixels"], sizes.prod(1))
    for (number, _, _, *place), size, own in zip(
        arrays["glyphs"].tolist(), sizes, pictures, strict=True
    ):
        glyphs[int(number)].append(Glyph(Image.fromarray(own.reshape(size[::-1])), *place))
    widths, counts, have_spaces = arrays["lines"].T
    inks = _parted(arrays["line_pixels"] / np.float32(FULL_INK), ROWS * widths)
    lines = map(
        LabelledLine,
        (ink.reshape(ROWS, -1) for ink in inks),
        _parted(arrays["line_centres"], counts),
        _parted(classes, counts),
        _parted(arrays["line_is_scored"] > 0, widths),
        map(bool, have_spaces),
    )
    lessons = Lessons(glyphs, arrays["widths"], arrays["gaps"], list(lines))
    matcher = _matcher(description["matcher"], tensors) if "matcher" in description else None
    return Learnt(book, learnt, pretrained, lessons, Doubt(**description["doubt"]), matcher)


def _matcher(description: dict[str, Any], tensors: dict[str, Tensor]) -> Matcher:
    model, references = restored_model(description, _under("matcher", tensors), trust=False)
    if not references:
        raise ValueError("its parts do not match")
    return Matcher(model, references)


def _under(name: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {k.partition(".")[2]: v for k, v in tensors.items() if k.startswith(f"{name}.")}


def _taught(name: str, description: dict[str, Any], tensors: dict[str, Tensor]) -> Taught:
    network = network_of(LineReader, description[name], _under(name, tensors))
    prototypes = tensors[f"{name}_prototypes"]
    if prototypes.shape != (len(description["labels"]), network.dimensions):
        raise ValueError("its parts do not match")
    return Taught(network, prototypes)


def _joined(arrays: list[np.ndarray], kind: type) -> np.ndarray:
    return np.concatenate([np.zeros(0, kind), *(own.ravel().astype(kind) for own in arrays)])


def _parted(joined: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    if sizes.sum() != len(joined):
        raise ValueError("its parts do not match")
    return np.split(joined, sizes.cumsum())[:-1]
