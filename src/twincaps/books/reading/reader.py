"""A reader: a line reader that has learnt one book, what it learnt from, and its file."""

from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from torch import Tensor

from twincaps.books.matching import Matcher
from twincaps.books.network import network_of
from twincaps.books.reading.network import LineReader, PrototypeClassifier
from twincaps.books.writing.composing import ROWS, UNSURE, LabelledLine
from twincaps.books.writing.glyphs import Glyph
from twincaps.books.writing.training_set import TrainingSet
from twincaps.errors import TwincapsError, UsageError
from twincaps.files import PathLike, expanded, write_whole
from twincaps.formats.header import read_header
from twincaps.formats.tensors import read_checked, stored_weights, with_checksum
from twincaps.models.devices import pick_device
from twincaps.models.model_file import MALFORMED, restored_model, stored_model
from twincaps.models.references import Meanings

KEY, FORMAT, NETWORKS = "twincaps_reader", 1, ("own", "pretrained")
CONFIDENCE_KEYS = ("usual_fit", "usual", "strangers")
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
class ConfidenceScale:
    """As they are in the book's own lines: the median fit, and the mean confidence.

    `unknowns` are the percentiles of the confidence that symbols of no class get.
    """

    usual_fit: float
    usual: float
    unknowns: list[float]


@dataclass(frozen=True)
class ReaderState:
    """It reads with an ensemble: its `own` network, and the `pretrained` one that this began as.

    `matcher` joins those in a book where it is worth having.
    """

    book: Book
    own: PrototypeClassifier
    pretrained: PrototypeClassifier
    training_set: TrainingSet
    confidence: ConfidenceScale
    matcher: Matcher | None

    def to(self, device: torch.device) -> "ReaderState":
        for each in (self.own, self.pretrained):
            each.network.to(device)
        matcher = self.matcher and Matcher(self.matcher.model.to(device), self.matcher.references)
        return replace(self, matcher=matcher)

    def renamed(self, labels: Sequence[str | None], meanings: Meanings) -> "ReaderState":
        """With a new label for each class. One that gets none is left out."""
        kept = np.flatnonzero([label is not None for label in labels])
        book = replace(self.book, labels=list(filter(None, labels)), meanings=meanings)
        own, pretrained = (
            PrototypeClassifier(x.network, x.prototypes[kept]) for x in (self.own, self.pretrained)
        )
        new = dict(zip(self.book.labels, labels, strict=True))
        matcher = self.matcher and self.matcher.renamed(new)
        return ReaderState(
            book,
            own,
            pretrained,
            self.training_set.of_classes(kept),
            self.confidence,
            matcher,
        )


def is_reader(path: Path) -> bool:
    return KEY in read_header(path).metadata


def reader_bytes(state: ReaderState) -> bytes:
    training_set = state.training_set
    glyphs = [(number, glyph) for number, own in enumerate(training_set.glyphs) for glyph in own]
    lines = training_set.lines
    arrays = {
        "widths": training_set.widths,
        "gaps": training_set.gaps,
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
        network, prototypes = getattr(state, name)
        tensors[f"{name}_prototypes"] = prototypes.contiguous()
        tensors |= {f"{name}.{k}": v for k, v in stored_weights(network, half=True).items()}
    description = {
        "format": FORMAT,
        **asdict(state.book),
        "doubt": dict(zip(CONFIDENCE_KEYS, astuple(state.confidence), strict=True)),
    }
    if state.matcher:
        description["matcher"], own = stored_model(state.matcher.model, state.matcher.references)
        tensors |= {f"matcher.{name}": tensor for name, tensor in own.items()}
    architectures = {name: getattr(state, name).network.architecture for name in NETWORKS}
    return with_checksum(tensors, KEY, description | architectures)


def load_reader(path: Path) -> ReaderState:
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


def _from_stored(description: dict[str, Any], tensors: dict[str, Tensor]) -> ReaderState:
    tuned, pretrained = (_classifier(name, description, tensors) for name in NETWORKS)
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
    training_set = TrainingSet(glyphs, arrays["widths"], arrays["gaps"], list(lines))
    confidence = ConfidenceScale(*(description["doubt"][key] for key in CONFIDENCE_KEYS))
    matcher = _matcher(description["matcher"], tensors) if "matcher" in description else None
    return ReaderState(book, tuned, pretrained, training_set, confidence, matcher)


def _matcher(description: dict[str, Any], tensors: dict[str, Tensor]) -> Matcher:
    model, references, _ = restored_model(description, _under("matcher", tensors), trust=False)
    if not references:
        raise ValueError("its parts do not match")
    return Matcher(model, references)


def _under(name: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {k.partition(".")[2]: v for k, v in tensors.items() if k.startswith(f"{name}.")}


def _classifier(
    name: str, description: dict[str, Any], tensors: dict[str, Tensor]
) -> PrototypeClassifier:
    network = network_of(LineReader, description[name], _under(name, tensors))
    prototypes = tensors[f"{name}_prototypes"]
    if prototypes.shape != (len(description["labels"]), network.dimensions):
        raise ValueError("its parts do not match")
    return PrototypeClassifier(network, prototypes)


def _joined(arrays: list[np.ndarray], kind: type) -> np.ndarray:
    return np.concatenate([np.zeros(0, kind), *(own.ravel().astype(kind) for own in arrays)])


def _parted(joined: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    if sizes.sum() != len(joined):
        raise ValueError("its parts do not match")
    return np.split(joined, sizes.cumsum())[:-1]


class Reader:
    """It has learnt one book, and never changes. Threads may share it."""

    def __init__(self, state: ReaderState) -> None:
        self.state = state

    @classmethod
    def load(cls, path: PathLike, device: str | None = None) -> "Reader":
        return cls(load_reader(Path(expanded(path))).to(pick_device(device)))

    def save(self, path: PathLike) -> None:
        write_whole(path, reader_bytes(self.state))

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(self.state.book.labels))

    @property
    def meanings(self) -> Meanings:
        return dict(self.state.book.meanings)

    @property
    def direction(self) -> str:
        return self.state.book.direction

    @property
    def device(self) -> torch.device:
        return next(self.state.own.network.parameters()).device

    def direction_for(self, asked: str | None) -> str:
        """Its own, unless another is asked for. A column is another picture than a row."""
        if asked and (asked == "ttb") != (self.direction == "ttb"):
            raise UsageError(
                f"This reader learnt writing in the direction {self.direction}, and cannot read "
                f"{asked}. Leave the direction out, or learn again with {asked}."
            )
        return asked or self.direction
