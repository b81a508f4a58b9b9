"""A snapshot is a page as it reads. It has no pixels, so a whole book's fit in memory."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from twincaps.books.reading.text_assembly import with_symbols
from twincaps.books.spelling import Spelling
from twincaps.books.transcription import Line, Points, Symbol, Transcription
from twincaps.books.workspace.storage.folder import digest
from twincaps.books.workspace.storage.records import Contents, Layout, Page
from twincaps.images.planes import Corners

SURE, UNKNOWN, CONFIRMED = range(3)
STATE_NAMES = "sure", "unknown", "confirmed"
CANDIDATES = 6
# `line` is a place in the snapshot's lines. Labels are places in its labels, where 0 is none.
SYMBOL = np.dtype(
    [
        *(("line", "i4"), ("box", "i4", 4), ("label", "i4"), ("rivals", "i4", CANDIDATES)),
        *(("score", "f4"), ("probability", "f4"), ("state", "i1"), ("space", "?")),
    ]
)


class SnapshotLine(NamedTuple):
    """In the picture's pixels. `number` is its layout's, or 0 if a stray box has made it.

    Only one that is left out has its `reading` here, in place of its symbols.
    """

    number: int
    region: int
    box: Corners
    outline: Points
    baseline: Points
    typed: str | None
    is_left_out: bool
    reading: str


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`work` is a digest of what the person did on it, and `read_with` of what read it.

    It has no symbols in lines that are left out or typed. `typed` counts those that were typed.
    `is_mended` says that its layout was the workspace's own record, and not the line finder's.
    `pictures` has one of each class, by which a label follows a renaming. `deleted` counts boxes.
    `details` is JSON, and is parsed only for a page that is shown.
    """

    work: str
    read_with: str
    size: tuple[int, int]
    labels: list[str]
    typed: int
    is_mended: bool
    pictures: dict[str, int]
    deleted: int
    symbols: np.ndarray
    details: bytes

    @classmethod
    def load(cls, path: Path) -> "Snapshot":
        with np.load(path) as file:
            head, details = json.loads(file["head"].tobytes()), file["details"].tobytes()
            return cls(**head, symbols=file["symbols"], details=details)

    def stored(self) -> bytes:
        head = {x.name: getattr(self, x.name) for x in fields(self)[:-2]}
        texts = (np.frombuffer(own, np.uint8) for own in (json.dumps(head).encode(), self.details))
        np.savez(file := io.BytesIO(), head=next(texts), details=next(texts), symbols=self.symbols)
        return file.getvalue()

    @cached_property
    def layout(self) -> Layout:
        return Layout(**json.loads(self.details)["layout"])

    @cached_property
    def lines(self) -> list[SnapshotLine]:
        return [SnapshotLine(*own) for own in json.loads(self.details)["lines"]]

    @cached_property
    def tally(self) -> tuple[int, int]:
        """How many of its symbols a person has checked, and how many it has."""
        confirmed = int(np.count_nonzero(self.symbols["state"] == CONFIRMED))
        return confirmed + self.typed, len(self.symbols) + self.typed

    def labels_now(self, contents: Contents) -> list[str]:
        """It may have been read before a class was renamed."""
        references = (contents.references.get(self.pictures.get(x, 0)) for x in self.labels)
        return [own.label if own else x for x, own in zip(self.labels, references, strict=True)]

    def symbols_in(self, line: int, spelling: Spelling) -> Iterator[Symbol]:
        rows = self.symbols[self.symbols["line"] == line]
        each = rows[["label", "score", "probability", "state", "space"]].tolist()
        for box, (number, score, probability, state, space) in zip(rows["box"], each, strict=True):
            label, known = self.labels[number], state != UNKNOWN
            text = spelling.of_symbol(label, known)
            yield Symbol(label, tuple(box.tolist()), score, probability, known, space, text)

    def transcription(self, page: Page, spelling: Spelling) -> Transcription:
        lines = []
        for place, own in enumerate(self.lines):
            line = Line(own.box, "", [], own.outline, own.baseline, own.region + 1)
            if own.typed is not None and not own.is_left_out:
                lines.append(replace(line, text=own.typed, is_checked=True))
            elif symbols := list(self.symbols_in(place, spelling)):
                states = self.symbols["state"][self.symbols["line"] == place]
                line = replace(line, is_checked=bool((states == CONFIRMED).all()))
                lines.append(with_symbols(line, symbols, spelling, page.direction))
        return Transcription(page.name, page.part or 1, lines, (self.size[0], self.size[1]))


def work_on(contents: Contents, page: Page) -> str:
    number = page.number
    typed, decisions = contents.typed_on(number), contents.decisions_on(number)
    return digest(page, contents.layouts.get(number), decisions, typed)


def packed(
    lines: Sequence[Sequence[Symbol]], rivals: Mapping[Corners, list[str]], confirmed: set[Corners]
) -> tuple[list[str], np.ndarray]:
    """A snapshot's labels and symbols."""
    numbers, rows = {"": 0}, []
    for place, line in enumerate(lines):
        for each in line:
            labels = [each.label, *dict.fromkeys(rivals[each.box]), *[""] * CANDIDATES]
            label, *others = (numbers.setdefault(x, len(numbers)) for x in labels[: CANDIDATES + 1])
            state = CONFIRMED if each.box in confirmed else SURE if each.known else UNKNOWN
            scores = each.score, each.probability
            rows.append((place, each.box, label, others, *scores, state, each.space_before))
    return list(numbers), np.array(rows, SYMBOL)


def details_of(layout: Layout, lines: Sequence[SnapshotLine]) -> bytes:
    details: dict[str, Any] = {"layout": asdict(layout), "lines": lines}
    return json.dumps(details).encode()
