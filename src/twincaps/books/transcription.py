"""What a page reads as. Boxes are left, top, right and bottom in the upright picture's pixels."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from twincaps.images.planes import Corners

Points = list[tuple[int, int]]


@dataclass(frozen=True)
class Symbol:
    """`label` is the best class, even if the symbol is not `known`."""

    label: str
    box: Corners
    score: float
    probability: float
    known: bool
    space_before: bool
    text: str


@dataclass(frozen=True)
class Line:
    """`outline` and `baseline` follow its curve. `region` counts from 1, in reading order.

    `is_checked` says that a person has typed it, or confirmed all of its symbols.
    """

    box: Corners
    text: str
    symbols: list[Symbol]
    outline: Points
    baseline: Points
    region: int = 1
    is_checked: bool = False

    @property
    def words(self) -> list[list[Symbol]]:
        words: list[list[Symbol]] = []
        for symbol in self.symbols:
            if symbol.space_before or not words:
                words.append([])
            words[-1].append(symbol)
        return words


@dataclass(frozen=True)
class Transcription:
    """`page` counts from 1. `path` is None if the picture was not given by one."""

    path: str | None
    page: int
    lines: list[Line]
    size: tuple[int, int]
    warnings: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(f"{line.text}\n" for line in self.lines)

    def record(self) -> dict[str, Any]:
        """As `--json` prints it."""
        lines = [
            {
                "box": line.box,
                "baseline": line.baseline,
                "region": line.region,
                "text": line.text,
                "symbols": [
                    {key: value for key, value in vars(symbol).items() if key != "text"}
                    for symbol in line.symbols
                ],
            }
            for line in self.lines
        ]
        return {"path": self.path, "page": self.page, "lines": lines, "warnings": self.warnings}


def box_round(symbols: list[Symbol]) -> Corners:
    lefts, tops, rights, bottoms = zip(*(symbol.box for symbol in symbols), strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


@dataclass(frozen=True)
class OnBox:
    page: int
    box: Corners

    def __post_init__(self) -> None:
        object.__setattr__(self, "box", tuple(self.box))  # JSON gives a list

    @property
    def key(self) -> tuple[int, Corners]:
        return self.page, self.box


@dataclass(frozen=True)
class Decision(OnBox):
    """A person's word on a box. With no label, only the box is theirs."""

    kind: ClassVar[str] = "decisions"
    label: str | None = None
    picture: int | None = None
    space: bool | None = None
    is_deleted: bool = False
