"""What a workspace's pages are read with at one moment: its reader, or else its references."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

from twincaps.books.reading.reader import ReaderState, load_reader, reader_bytes
from twincaps.books.spelling import Spelling
from twincaps.books.workspace.alphabet import Alphabet, AlphabetCache
from twincaps.books.workspace.storage.folder import WorkspaceFolder, digest
from twincaps.books.workspace.storage.records import Contents, Picture
from twincaps.errors import TwincapsError
from twincaps.models.siamese import Siamese

NOTE = "reader.json"
KNOWN_SHARE = 0.75  # of the classes: a reader that knows fewer is worse than the first reading

Pictures = Mapping[str, list[int]]  # each class's references, as they were when a reader learnt


@dataclass(frozen=True, eq=False)
class Context:
    """`state` has its classes as they are named now. `source` names its file."""

    contents: Contents
    state: ReaderState | None
    source: str
    _alphabets: AlphabetCache

    @property
    def alphabet(self) -> Alphabet:
        return self._alphabets.of(self.contents)

    def reader_for(self, direction: str) -> ReaderState | None:
        """A column is another picture than a row."""
        is_apt = self.state and (self.state.book.direction == "ttb") == (direction == "ttb")
        return self.state if is_apt else None

    def stamp(self, direction: str) -> str:
        """Empty if there is nothing to read with."""
        return self._stamps[bool(self.reader_for(direction))]

    @cached_property
    def _stamps(self) -> tuple[str, str]:
        references = [(x.picture, x.label, x.scale) for x in self.contents.references.values()]
        texts = self.contents.texts
        first = digest(self._alphabets.model_digest, references, texts) if references else ""
        return first, digest(self.source, self.state and self.state.book)

    def spelling(self, marks_doubt: bool = True) -> Spelling:
        """A confirmed symbol may outlive its class, and a typed one has no picture."""
        contents, meanings = self.contents, self.contents.texts
        labels = {*contents.classes, *filter(None, (x.label for x in contents.decisions.values()))}
        if self.state:
            labels, meanings = labels | {*self.state.book.labels}, self.state.book.meanings
        return Spelling(sorted(labels), meanings, marks_doubt)


class Contexts:
    """Gives the context of any contents, with the newest reader that has learnt from them."""

    def __init__(
        self, folder: WorkspaceFolder, picture: Callable[[int], Picture], model: Siamese
    ) -> None:
        self._folder, self._alphabets = folder, AlphabetCache(picture, model)
        self._loaded = lru_cache(2)(lambda path: load_reader(path).to(model.device))
        self._last, self._key = Context(Contents(), None, "", self._alphabets), ""

    def of(self, contents: Contents) -> Context:
        note, last = self._note(), self._last
        if contents is not last.contents or note.get("stamp", "") != self._key:
            state, source = None, ""
            if note and note["readers"] == list(contents.readers):
                with suppress(TwincapsError):  # it is learnt again
                    source = note["stamp"]
                    found = self._loaded(self._folder.cached(f"{source}.reader"))
                    state = as_named_now(found, note["pictures"], contents, set(note["typed"]))
            if not state or is_outgrown(state.book.labels, contents):
                state, source = self.given(contents), "".join(contents.readers)
            self._last = last = Context(contents, state, source, self._alphabets)
            self._key = note.get("stamp", "")
        return last

    def given(self, contents: Contents) -> ReaderState | None:
        """The reader that a person brought in."""
        for reader in contents.readers.values():
            state = self._loaded(self._folder.kept(reader.file))
            pictures = {label: [picture] for label, picture in reader.pictures.items()}
            return as_named_now(state, pictures, contents, set())
        return None

    def learnt_from(self) -> str:
        """The stamp that the newest reader was kept under, if its file is whole."""
        with suppress(TwincapsError, KeyError):
            self._loaded(self._folder.cached(f"{(stamp := self._note()['stamp'])}.reader"))
            return str(stamp)
        return ""

    def keep(self, state: ReaderState, stamp: str, contents: Contents) -> set[str]:
        """`contents` are what it learnt from. It gives the names of its files."""
        given = self.given(contents)
        typed = {*state.book.labels} - {*contents.classes, *(given.book.labels if given else ())}
        note = {"stamp": stamp, "pictures": contents.classes, "readers": list(contents.readers)}
        self._folder.cache(name := f"{stamp}.reader", reader_bytes(state))
        self._folder.cache(NOTE, json.dumps(note | {"typed": sorted(typed)}).encode())
        for older in self._folder.cached("").glob("*.reader"):
            if older.name != name:
                with suppress(OSError):  # Windows refuses while the server reads it
                    older.unlink()
        self._loaded.cache_clear()
        return {name, NOTE}

    def _note(self) -> dict:  # type: ignore[type-arg]
        with suppress(OSError, ValueError):
            return dict(json.loads(self._folder.cached(NOTE).read_bytes()))
        return {}


def as_named_now(
    state: ReaderState, pictures: Pictures, contents: Contents, typed: set[str]
) -> ReaderState | None:
    """A class follows its pictures through renaming and merging, and goes when they have gone.

    So does a class that it knew only from `typed` lines, when there are none left.
    """

    def now(label: str) -> str | None:
        if label not in pictures:
            return None if label in typed and not contents.typed else label
        left = filter(None, map(contents.references.get, pictures[label]))
        return next((reference.label for reference in left), None)

    own = {x: text for x, text in state.book.meanings.items() if x not in pictures}
    own = {label: text for label, text in own.items() if label not in contents.classes}
    labels = list(map(now, state.book.labels))
    return state.renamed(labels, own | contents.texts) if any(labels) else None


def is_outgrown(labels: list[str], contents: Contents) -> bool:
    """Whether the alphabet has grown far beyond these classes."""
    return len(set(labels)) < KNOWN_SHARE * len({*labels, *contents.classes})
