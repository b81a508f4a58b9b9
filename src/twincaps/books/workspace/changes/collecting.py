"""Add to a workspace's alphabet: pictures, drawings, charts, fonts and symbols.csv."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from twincaps.books.alphabets.chart import cut_chart
from twincaps.books.alphabets.labels import read_labels
from twincaps.books.workspace.alphabet import stored_picture
from twincaps.books.workspace.changes.classes import as_label, begin_class, class_meant
from twincaps.books.workspace.storage.records import Meaning, Reference
from twincaps.books.workspace.storage.workspace import Change, Gesture, Workspace
from twincaps.errors import TwincapsError
from twincaps.images.decoding import encoded, opened
from twincaps.images.fonts import drawn_characters
from twincaps.images.preparation import Preparation
from twincaps.recognition import meanings

MAX_CHARACTERS = 2000


class Given(NamedTuple):
    """`scale` is as a `Reference` has it."""

    label: str
    file: bytes
    scale: float | None = 1.0


@dataclass(frozen=True)
class Collector:
    """`name` is a file's, and is only text. Each method gives its notes."""

    workspace: Workspace
    preparation: Preparation
    gesture: Gesture | None = None

    def add_picture(self, name: str, file: bytes, label: str) -> list[str]:
        notes = self.add_all(name, [Given(label, file)])
        with opened(file) as pages:
            is_long = len(pages) > 1
        return notes + [f"{name} has {len(pages):,} pages, and only the first is used."] * is_long

    def add_drawing(self, label: str, file: bytes) -> list[str]:
        label = class_meant(label, self.workspace.contents)
        return self.add_all("a drawing", [Given(label, file, None)])

    def add_chart(self, name: str, file: bytes, labels: str, direction: str) -> list[str]:
        """With no labels, its symbols get the first numbers that no class has."""
        step = -1 if direction == "rtl" else 1
        with opened(file) as pages:
            found = [each for page in pages for row in cut_chart(page()) for each in row[::step]]
        if not found:
            raise TwincapsError("no symbols were found in it. Is it a chart?")
        free = (
            f"{number:02}"
            for number in count(1)
            if f"{number:02}" not in self.workspace.contents.classes
        )
        named = [(label, "") for label in islice(free, len(found))]
        if labels.strip():
            with as_file("The list", labels.encode(errors="replace")) as path:
                named = read_labels(path, len(found), "add the chart with no labels")
        pairs = [Given(own[0], encoded(each)) for own, each in zip(named, found, strict=True)]
        return self.add_all(name, pairs, dict(named))

    def add_font(self, name: str, file: bytes, characters: str) -> list[str]:
        if not 0 < len(characters.strip()) <= MAX_CHARACTERS:
            raise TwincapsError(f"type from 1 to {MAX_CHARACTERS:,} characters to take from it.")
        with as_file("the font", file) as path:
            pictures = drawn_characters(path, characters)
        return self.add_all(
            name, [Given(label, encoded(picture)) for label, picture in pictures.items()]
        )

    def add_meanings(self, name: str, file: bytes) -> list[str]:
        with as_file(meanings.FILE_NAME, file) as path:
            labels, found = meanings.read_symbols(path.parent, self.workspace.contents.classes)
        if not labels and not found:
            raise TwincapsError("none of its rows gives a text to a class of the alphabet.")
        with self.workspace.change(f"add {name}", gesture=self.gesture) as change:
            for reference in change.contents.references.values():
                if reference.label in labels:
                    change.put(replace(reference, label=as_label(labels[reference.label])))
            for label, text in found.items():
                change.put(Meaning(label, text and as_label(text)))
        return []

    def add_all(
        self,
        name: str,
        given: Sequence[Given],
        texts: Mapping[str, str | None] | None = None,
    ) -> list[str]:
        """A text of None leaves its class out. A picture that its class has is not added again."""
        ready = [(as_label(x.label), stored_picture(x.file, self.preparation), x) for x in given]
        copies = 0
        with self.workspace.change(f"add {name}", gesture=self.gesture) as change:
            for label, picture, own in ready:
                if self._has(change, label, own.file):
                    copies += 1
                    continue
                begin_class(change, label)
                change.put(Reference(change.keep(picture), label, name, own.scale))
            for label, text in (texts or {}).items():
                if text != "":
                    change.put(Meaning(as_label(label), text and as_label(text)))
        which = name if copies == len(given) else f"{copies:,} of the pictures of {name}"
        return [f"Not added again: {which}."] * bool(copies)

    def _has(self, change: Change, label: str, file: bytes) -> bool:
        pictures = change.contents.classes.get(label, [])
        return any(self.workspace.picture(number).file == file for number in pictures)


@contextmanager
def as_file(name: str, content: bytes) -> Iterator[Path]:
    """Their messages call it by our `name`."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(content)
        try:
            yield path
        except TwincapsError as error:
            raise TwincapsError(str(error).replace(str(path), name)) from error
