"""A reader: a line reader that has learnt one book, and its file."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import torch
from bidi.mirror import MIRRORED
from PIL import Image
from safetensors import SafetensorError
from torch import Tensor

from twincaps.books.network import network_of
from twincaps.books.reading.language_model import ORDER, Counts, LanguageModel
from twincaps.books.reading.lines_file import (
    joined,
    lines_bytes,
    lines_of_version_1,
    lines_path,
    parted,
    with_lines,
)
from twincaps.books.reading.network import LineReader
from twincaps.books.spelling import Spelling
from twincaps.books.writing.glyphs import Glyph
from twincaps.books.writing.labelled_line import SPACE, UNKNOWN
from twincaps.books.writing.training_set import TrainingSet
from twincaps.errors import TwincapsError, UsageError
from twincaps.files import PathLike, expanded, write_whole
from twincaps.formats.header import read_header
from twincaps.formats.tensors import read_checked, stored_weights, with_checksum
from twincaps.models.devices import pick_device
from twincaps.models.model_file import MALFORMED
from twincaps.models.references import Meanings
from twincaps.progress import log

KEY, FORMAT = "twincaps_reader", 2


@dataclass(frozen=True)
class Book:
    """`body` is the usual one of its lines, in its pages' pixels. `zoom` is across and down.

    It `has_spaces` if typed lines have shown where its words break.
    """

    labels: list[str]
    meanings: Meanings
    direction: str
    body: float | None
    zoom: tuple[float, float]
    has_spaces: bool

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self.labels, self.meanings)

    @property
    def texts(self) -> list[str | None]:
        return [self.spelling.texts[label] for label in self.labels]

    @cached_property
    def text_numbers(self) -> np.ndarray:
        """The same for classes with the same text."""
        return np.unique(np.array([x or "" for x in self.texts], object), return_inverse=True)[1]

    @cached_property
    def _numbers(self) -> dict[str | None, int]:
        return {None: SPACE} | {label: number for number, label in enumerate(self.labels)}

    def classes_in(self, text: str) -> np.ndarray:
        """Of a typed line, from the left."""
        labels = self.spelling.as_written(text, self.direction)
        return np.array([self._numbers.get(label, UNKNOWN) for label in labels], int)

    def text_of(self, classes: np.ndarray) -> str:
        """From the left."""
        texts = [*self.texts, "?", "?", " "]
        return normalize("NFC", "".join(texts[number] or "" for number in classes))

    def numbers_of(self, other: "Book") -> np.ndarray:
        return np.array([self._numbers[label] for label in other.labels])


@dataclass(frozen=True)
class ReaderState:
    """`lacks` is the digest of its lines, if they have not been loaded."""

    book: Book
    network: LineReader
    prototypes: Tensor
    language: LanguageModel | None
    training_set: TrainingSet
    lacks: str = ""

    def to(self, device: torch.device) -> "ReaderState":
        self.network.to(device)
        return self

    def renamed(self, labels: Sequence[str | None], meanings: Meanings) -> "ReaderState":
        """With a new label for each class. One that gets none is left out."""
        kept = np.flatnonzero([label is not None for label in labels])
        return replace(
            self,
            book=replace(self.book, labels=list(filter(None, labels)), meanings=meanings),
            prototypes=self.prototypes[kept],
            language=self.language and self.language.of_classes(kept),
            training_set=self.training_set.of_classes(kept),
        )


def is_reader(path: Path) -> bool:
    return KEY in read_header(path).metadata


def reader_files(state: ReaderState, path: Path) -> dict[Path, bytes]:
    """Its lines, if it has any, and itself."""
    lines = lines_bytes(state.training_set)
    own = reader_bytes(replace(state, lacks=_digest(lines)) if lines else state)
    return ({lines_path(path): lines} if lines else {}) | {path: own}


def reader_bytes(state: ReaderState) -> bytes:
    training_set, language = state.training_set, state.language
    glyphs = [(number, glyph) for number, own in enumerate(training_set.glyphs) for glyph in own]
    arrays = {
        "gaps": training_set.gaps,
        "glyphs": np.reshape(
            [(n, *g.picture.size, g.left, g.right, g.middle, g.scale, g.wander) for n, g in glyphs],
            (-1, 8),
        ),
        "glyph_pixels": joined([np.asarray(glyph.picture) for _, glyph in glyphs], np.uint8),
    }
    if language:
        arrays |= {"language.kinds": language.kinds, "language.usual": language.usual}
        for number, part in enumerate(language.parts):
            arrays[f"language.{number}.runs"] = part.runs.astype(np.uint16)
            arrays[f"language.{number}.counts"] = part.counts.astype(np.int32)
    tensors = {name: torch.tensor(array) for name, array in arrays.items()}
    tensors["own_prototypes"] = state.prototypes.contiguous()
    tensors |= {f"own.{k}": v for k, v in stored_weights(state.network, half=True).items()}
    description = {
        "format": FORMAT,
        **asdict(state.book),
        "own": state.network.architecture,
        "language": list(language.parts.values()) if language else [],
        "lines": state.lacks or _digest(lines_bytes(training_set)),
    }
    return with_checksum(tensors, KEY, description)


def _digest(lines: bytes) -> str:
    return hashlib.sha256(lines).hexdigest() if lines else ""


def load_reader(path: Path) -> ReaderState:
    """On the CPU, and without the lines that lie beside it."""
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
    weights = {k.removeprefix("own."): v for k, v in tensors.items() if k.startswith("own.")}
    network = network_of(LineReader, description["own"], weights)
    arrays, prototypes = (
        {name: own.numpy() for name, own in tensors.items()},
        tensors["own_prototypes"],
    )
    labels, (across, down) = [str(own) for own in description["labels"]], description["zoom"]
    meanings = {label: text and str(text) for label, text in description["meanings"].items()}
    if (
        prototypes.shape != (len(labels), network.dimensions)
        or not 0.1 < min(across, down) <= max(across, down) < 10
    ):
        raise ValueError("its parts do not match")
    glyphs: list[list[Glyph]] = [[] for _ in labels]
    sizes = arrays["glyphs"][:, 1:3].astype(int)
    pictures = parted(arrays["glyph_pixels"], sizes.prod(1))
    for (number, _, _, *place), size, own in zip(
        arrays["glyphs"].tolist(), sizes, pictures, strict=True
    ):
        glyphs[int(number)].append(Glyph(Image.fromarray(own.reshape(size[::-1])), *place))
    lines = []
    if description["format"] == 1:
        lines = lines_of_version_1(arrays, len(labels))
        has_spaces = sum(len(line.classes) for line in lines if line.is_typed) >= 100
        # It learnt a typed bracket by its meaning, and a class is now a shape.
        if description["direction"] == "rtl" and Spelling(labels, meanings).mixes_directions("rtl"):
            labels = [
                x if own else MIRRORED.get(x, x) for x, own in zip(labels, glyphs, strict=True)
            ]
        description |= {"has_spaces": has_spaces, "language": [], "lines": ""}
    language = None
    if description["language"]:
        parts = {
            Counts(arrays[f"language.{n}.runs"].astype(np.int32), arrays[f"language.{n}.counts"]): x
            for n, x in enumerate(map(float, description["language"]))
        }
        language = LanguageModel(parts, arrays["language.kinds"], arrays["language.usual"])
        is_whole = all(part.runs.shape == (len(part.counts), ORDER) for part in parts)
        if not is_whole or language.kinds.shape != (len(labels) + 1,):
            raise ValueError("its parts do not match")
    about = description["direction"], description["body"], (across, down), description["has_spaces"]
    training_set = TrainingSet(glyphs, arrays["gaps"], lines)
    book = Book(labels, meanings, *about)
    return ReaderState(book, network, prototypes, language, training_set, description["lines"])


class Reader:
    """It has learnt one book, and never changes. Threads may share it."""

    def __init__(self, state: ReaderState, path: Path | None = None) -> None:
        self.state, self._lines = state, path and lines_path(path.absolute())

    @classmethod
    def load(cls, path: PathLike, device: str | None = None) -> "Reader":
        file = Path(expanded(path))
        return cls(load_reader(file).to(pick_device(device)), file)

    def save(self, path: PathLike) -> None:
        """The lines that it learnt from go to a second file, whose name has `.lines` added."""
        for file, content in reader_files(self.with_lines(), Path(expanded(path))).items():
            write_whole(file, content)

    def with_lines(self) -> ReaderState:
        """Or without them, and with a warning, if their file is not there."""
        state, path = self.state, self._lines
        if not state.lacks or not path:
            return state
        if path.is_file() and _digest(path.read_bytes()) == state.lacks:
            return replace(state, training_set=with_lines(state.training_set, path), lacks="")
        log.warning(
            "%s is %s. It holds the lines that the reader learnt from, and without them it may "
            "forget some of what they taught it.",
            path,
            "damaged, or is another reader's" if path.exists() else "missing",
        )
        return state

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
        return next(self.state.network.parameters()).device

    def direction_for(self, asked: str | None) -> str:
        """Its own, unless another is asked for. A column is another picture than a row."""
        if asked and (asked == "ttb") != (self.direction == "ttb"):
            raise UsageError(
                f"This reader learnt writing in the direction {self.direction}, and cannot read "
                f"{asked}. Leave the direction out, or learn again with {asked}."
            )
        return asked or self.direction
