"""Add to a workspace's alphabet: pictures, drawings, charts, fonts and symbols.csv."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from twincaps.errors import TwincapsError
from twincaps.formats.workspace import Workspace
from twincaps.formats.workspace_records import Meaning, Reference
from twincaps.images.decoding import encoded, opened
from twincaps.images.fonts import drawn_characters
from twincaps.images.preparation import Preparation
from twincaps.pages.alphabets.chart import cut_chart
from twincaps.pages.alphabets.labels import read_labels
from twincaps.recognition import meanings
from twincaps.web.labels import as_label
from twincaps.web.pictures import stored_picture

MAX_CHARACTERS = 2000


@dataclass(frozen=True)
class Collector:
    """`name` is a file's, with the folders below the one that was dropped. It is only text."""

    workspace: Workspace
    preparation: Preparation

    def add_picture(self, name: str, file: bytes) -> None:
        """Named as in a folder of references: by its subfolder, or else by its stem."""
        path = PurePosixPath(name)
        self._add(name, [("/".join(path.parts[:-1]) or path.stem, file)])

    def add_drawing(self, label: str, file: bytes) -> None:
        self._add("a drawing", [(label, file)], scale=None)

    def add_chart(self, name: str, file: bytes, labels: str, direction: str) -> None:
        """With no labels, its symbols get the first numbers that no class has."""
        step = -1 if direction == "rtl" else 1
        with opened(file) as pages:
            found = [each for page in pages for row in cut_chart(page()) for each in row[::step]]
        if not found:
            raise TwincapsError("no symbols were found in it. Is it a chart?")
        free = (f"{number:02}" for number in count(1) if f"{number:02}" not in self._labels())
        named = [(label, "") for label in islice(free, len(found))]
        if labels.strip():
            with _as_file("The list", labels.encode(errors="replace")) as path:
                named = read_labels(path, len(found), "add the chart with no labels")
        pairs = [(own[0], encoded(each)) for own, each in zip(named, found, strict=True)]
        self._add(name, pairs, {label: text for label, text in named if text})

    def add_font(self, name: str, file: bytes, characters: str) -> None:
        if not 0 < len(characters.strip()) <= MAX_CHARACTERS:
            raise TwincapsError(f"type from 1 to {MAX_CHARACTERS:,} characters to take from it.")
        with _as_file("the font", file) as path:
            pictures = drawn_characters(path, characters)
        self._add(name, [(label, encoded(picture)) for label, picture in pictures.items()])

    def add_meanings(self, name: str, file: bytes) -> None:
        with _as_file(meanings.FILE_NAME, file) as path:
            labels, found = meanings.read_symbols(path.parent, self._labels())
        if not labels and not found:
            raise TwincapsError("none of its rows gives a text to a class of the alphabet.")
        with self.workspace.change(f"add {name}") as change:
            for reference in change.contents.references.values():
                if reference.label in labels:
                    change.put(replace(reference, label=as_label(labels[reference.label])))
            for label, text in found.items():
                change.put(Meaning(label, text and as_label(text)))

    def _labels(self) -> set[str]:
        return {each.label for each in self.workspace.contents.references.values()}

    def _add(
        self,
        name: str,
        files: Sequence[tuple[str, bytes]],
        texts: Mapping[str, str] | None = None,
        scale: float | None = 1,
    ) -> None:
        ready = [(as_label(label), stored_picture(file, self.preparation)) for label, file in files]
        with self.workspace.change(f"add {name}") as change:
            for label, picture in ready:
                change.put(Reference(change.keep(picture), label, name, scale))
            for label, text in (texts or {}).items():
                change.put(Meaning(as_label(label), as_label(text)))


@contextmanager
def _as_file(name: str, content: bytes) -> Iterator[Path]:
    """For the commands' readers, which take paths. Their messages call it by our `name`."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(content)
        try:
            yield path
        except TwincapsError as error:
            raise TwincapsError(str(error).replace(str(path), name)) from error
