"""Set a page's symbols in lines of text: in logical order, and with word spaces."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twincaps.books.components import Component
from twincaps.books.layout.page import Page
from twincaps.books.layout.straightening import LinePicture
from twincaps.books.lines import TextLine
from twincaps.books.reading.spacing import gaps_of, word_spaces
from twincaps.books.spelling import Spelling
from twincaps.books.transcription import Decision, Line, Symbol, box_round


class Placed(NamedTuple):
    """`space` is whether a word starts here, if a person has said.

    `rivals` are the labels of its likeliest classes, the best first.
    """

    ink: Component
    symbol: Symbol
    space: bool | None
    rivals: list[str]

    def is_ignored(self, spelling: Spelling) -> bool:
        return self.symbol.known and spelling.texts[self.symbol.label] is None

    def decided(self, decision: Decision) -> "Placed":
        symbol = replace(self.symbol, box=decision.box)
        if decision.label is not None:
            symbol = replace(symbol, label=decision.label, probability=1.0, known=True)
        return self._replace(symbol=symbol, space=decision.space)

    def spelt(self, spelling: Spelling) -> "Placed":
        text = spelling.of_symbol(self.symbol.label, self.symbol.known)
        return self._replace(symbol=replace(self.symbol, text=text))


Found = dict[LinePicture, list[Placed]]


def set_symbols(
    page: Page, found: Found, spelling: Spelling, spaces: list[np.ndarray] | None = None
) -> dict[TextLine, list[Symbol]]:
    """`found` has the page's lines, its initials, and any lines that a person's boxes have made.

    `spaces` says which of their gaps part words. Without it, the wide ones do.
    """
    if spaces is None:
        gaps = [gaps_of([each.ink for each in own], line) for line, own in found.items()]
        spaces = word_spaces(gaps) if spelling.has_word_spaces else [own > np.inf for own in gaps]
    symbols = {
        line.strip.line: _in_logical_order(own, wide.tolist(), page.direction, spelling)
        for (line, own), wide in zip(found.items(), spaces, strict=True)
    }
    for number, initial in page.initials.items():
        symbols[page.lines[number]] = symbols.pop(initial) + symbols[page.lines[number]]
    order = list(page.lines)
    for added in (line for line in symbols if line not in page.lines):
        order.insert(place_among(order, added, page.is_transposed), added)
    return {line: symbols[line] for line in order}


def set_lines(
    page: Page, found: Found, spelling: Spelling, spaces: list[np.ndarray] | None = None
) -> list[Line]:
    """A line with no symbols stays only if a file gave it."""
    return [
        with_symbols(page.record(line), own, spelling)
        for line, own in set_symbols(page, found, spelling, spaces).items()
        if own or page.given
    ]


def with_symbols(line: Line, symbols: list[Symbol], spelling: Spelling) -> Line:
    if not symbols:
        return line
    return replace(line, box=box_round(symbols), text=spelling.of_line(symbols), symbols=symbols)


def place_among(lines: list[TextLine], added: TextLine, is_transposed: bool) -> int:
    """After the nearest line that comes before it down the page."""
    x, y = added.baseline[0]
    rises = [(y - own.level(x)) * (-1 if is_transposed else 1) for own in lines]
    aside = [max(own.left - x, x - own.right, 0) for own in lines]
    away = np.where(np.greater(rises, -added.height / 2), np.hypot(rises, aside), np.inf)
    return int(away.argmin()) + 1 if np.isfinite(away).any() else 0


def _in_logical_order(
    placed: list[Placed], spaces: list[bool], direction: str, spelling: Spelling
) -> list[Symbol]:
    """`placed` runs from the left. Numbers in Hebrew do too, and so stay as they are."""
    step = -1 if direction == "rtl" else 1
    items: list[Placed | None] = []  # with None for a space
    for each, space in zip(placed[::step], [False, *spaces[::step]], strict=False):
        items += [None, each] if space else [each]
    order = spelling.reordered([each.symbol.label if each else None for each in items], direction)
    items = [items[place] for place in order]
    symbols = []
    for place, item in enumerate(items):
        if item:
            space = items[place - 1] is None if item.space is None else item.space
            symbols.append(replace(item.symbol, space_before=bool(place) and space))
    return symbols


def along(placed: Placed) -> float:
    return placed.ink.centre[0]
