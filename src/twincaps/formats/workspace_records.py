"""What a workspace holds. docs/formats.md describes each field."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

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
    """A class with no text is left out of the pages."""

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
    def title(self) -> str:
        return f"{self.name}, page {self.part}" if self.part else self.name


@dataclass(frozen=True)
class Decision:
    """A person's word on a box. With no label, only the box is theirs."""

    kind: ClassVar[str] = "decisions"
    page: int
    box: Corners
    label: str | None = None
    picture: int | None = None
    space: bool | None = None
    is_deleted: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "box", tuple(self.box))  # JSON gives a list

    @property
    def key(self) -> tuple[int, Corners]:
        return self.page, self.box


Record = Reference | Meaning | Page | Decision
KINDS: dict[str, Any] = {each.kind: each for each in (Reference, Meaning, Page, Decision)}


@dataclass(frozen=True)
class Contents:
    """A workspace at one moment. A change makes new dictionaries of the kinds that it touches."""

    revision: int = 0
    last_action: str | None = None
    references: dict[int, Reference] = field(default_factory=dict)
    meanings: dict[str, Meaning] = field(default_factory=dict)
    pages: dict[int, Page] = field(default_factory=dict)
    decisions: dict[tuple[int, Corners], Decision] = field(default_factory=dict)

    def decisions_on(self, page: int) -> list[Decision]:
        return [each for each in self.decisions.values() if each.page == page]
