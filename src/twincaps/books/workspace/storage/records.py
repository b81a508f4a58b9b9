"""What a workspace holds. docs/books/formats.md describes each field."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple, get_args

from twincaps.books.transcription import Decision, OnBox
from twincaps.errors import TwincapsError
from twincaps.images.fonts import split_characters
from twincaps.images.planes import Corners


class Picture(NamedTuple):
    """A reference's file as it was given, and what was made of it."""

    preparation: str
    pixels: bytes
    place: str
    thumbnail: bytes
    file: bytes


@dataclass(frozen=True)
class Reference:
    """`scale` is its picture's size over that of the others, or None if it has no size."""

    kind: ClassVar[str] = "references"
    picture: int
    label: str
    name: str
    scale: float | None = 1.0

    @property
    def key(self) -> int:
        return self.picture


@dataclass(frozen=True)
class Meaning:
    """A class whose text is None is left out of the pages. An empty one keeps its label a name."""

    kind: ClassVar[str] = "meanings"
    label: str
    text: str | None

    @property
    def key(self) -> str:
        return self.label


@dataclass(frozen=True)
class Page:
    """`part` is its number in a file of several pages."""

    kind: ClassVar[str] = "pages"
    number: int
    name: str
    file: str
    part: int | None
    direction: str

    @property
    def key(self) -> int:
        return self.number

    @property
    def own_file(self) -> str:
        """Where it lies alone, once another page of its file has been erased."""
        return f"{self.file}-{self.part or 1}"

    @property
    def title(self) -> str:
        return f"{self.name}, page {self.part}" if self.part else self.name


@dataclass(frozen=True)
class Grouped(OnBox):
    """A person has put this symbol, which has no name yet, with the others of this `group`."""

    kind: ClassVar[str] = "grouped"
    group: int


@dataclass(frozen=True)
class LayoutLine:
    """`initial` is the baseline, ascent and descent of a drop capital that begins it."""

    number: int
    baseline: list[list[float]]
    ascent: float
    descent: float
    region: int
    is_left_out: bool = False
    initial: list[Any] | None = None


@dataclass(frozen=True)
class Layout:
    """A page's lines in their order, in the frame where its writing is upright and runs across."""

    kind: ClassVar[str] = "layouts"
    page: int
    turns: int
    lines: list[LayoutLine]

    def __post_init__(self) -> None:
        lines = [LayoutLine(**own) if isinstance(own, dict) else own for own in self.lines]
        object.__setattr__(self, "lines", lines)

    @property
    def key(self) -> int:
        return self.page


@dataclass(frozen=True)
class Typed:
    """The text of a line of its page's layout."""

    kind: ClassVar[str] = "typed"
    page: int
    line: int
    text: str

    @property
    def key(self) -> tuple[int, int]:
        return self.page, self.line


@dataclass(frozen=True)
class GivenReader:
    """`pictures` has, for each of its classes that had a picture, the reference made of that."""

    kind: ClassVar[str] = "readers"
    file: str
    pictures: dict[str, int]

    @property
    def key(self) -> str:
        return self.file


Record = Reference | Meaning | Page | Decision | Grouped | Layout | Typed | GivenReader
KINDS: dict[str, Any] = {each.kind: each for each in get_args(Record)}


@dataclass(frozen=True)
class Contents:
    """A workspace at one moment. A change makes new dictionaries of the kinds that it touches.

    `undo` and `redo` are the actions that those would take back.
    """

    revision: int = 0
    undo: str | None = None
    redo: str | None = None
    references: dict[int, Reference] = field(default_factory=dict)
    meanings: dict[str, Meaning] = field(default_factory=dict)
    pages: dict[int, Page] = field(default_factory=dict)
    decisions: dict[tuple[int, Corners], Decision] = field(default_factory=dict)
    grouped: dict[tuple[int, Corners], Grouped] = field(default_factory=dict)
    layouts: dict[int, Layout] = field(default_factory=dict)
    typed: dict[tuple[int, int], Typed] = field(default_factory=dict)
    readers: dict[str, GivenReader] = field(default_factory=dict)

    @cached_property
    def classes(self) -> dict[str, list[int]]:
        """Each label's pictures."""
        classes: dict[str, list[int]] = {}
        for reference in self.references.values():
            classes.setdefault(reference.label, []).append(reference.picture)
        return classes

    @cached_property
    def texts(self) -> dict[str, str | None]:
        """Of each label that is no name. Any name puts a space between all the symbols.

        A long label with no text is a name, but for a few among letters, such as `th`. That
        follows from the labels as they are now, in whatever order they came.
        """
        given = {label: own.text for label, own in self.meanings.items() if own.text != ""}
        labels = {*self.classes, *filter(None, (each.label for each in self.decisions.values()))}
        long = sorted(x for x in labels - given.keys() if len(split_characters(x)) > 1)
        words = [label for label in long if sum(map(str.isalpha, label)) > 2]
        if not long or len(words) > 1 or not self.meanings.keys().isdisjoint(long):
            return given
        typed = {word for each in self.typed.values() for word in each.text.split()} - labels
        are_most = 2 * len(long) >= len(labels.union(*typed))
        return given if are_most else given | {label: label for label in long}

    def page(self, number: int) -> Page:
        if page := self.pages.get(number):
            return page
        raise TwincapsError("That page is not in the workspace any more.")

    def decisions_on(self, page: int) -> list[Decision]:
        return self._decisions.get(page, [])

    def typed_on(self, page: int) -> dict[int, str]:
        """Each text by its line's number."""
        return self._typed.get(page, {})

    @cached_property
    def _decisions(self) -> dict[int, list[Decision]]:
        return {n: list(own) for n, own in groupby(self.decisions.values(), attrgetter("page"))}

    @cached_property
    def _typed(self) -> dict[int, dict[int, str]]:
        pages = groupby(self.typed.values(), attrgetter("page"))
        return {page: {each.line: each.text for each in own} for page, own in pages}
