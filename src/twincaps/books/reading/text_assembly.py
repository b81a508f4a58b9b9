"""Assemble a page's symbols into lines of text: in logical order, and with word spaces."""

from bisect import insort
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twincaps.books.bidirectional import logical_order
from twincaps.books.components import Component, spread
from twincaps.books.layout.page import PageLayout
from twincaps.books.layout.straightening import LinePicture
from twincaps.books.lines import TextLine
from twincaps.books.matching import Classifier, FirstReading
from twincaps.books.spelling import Spelling
from twincaps.books.transcription import Decision, Line, Symbol, box_round

MIN_SPACE = 0.22  # beyond the usual gap, in heights of the line's usual component
FEWEST_SPACES = 0.04  # of the gaps: with fewer that stand well apart, the script has no word spaces
PAGE_WORTH = 3  # gaps: how much the page's usual gap counts in a line's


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


PlacedSymbols = dict[LinePicture, list[Placed]]


def placed_symbols(
    reading: FirstReading, classifier: Classifier | None, spelling: Spelling
) -> PlacedSymbols:
    found: PlacedSymbols = {line: [] for line in reading.lines}
    labels = classifier.references.labels if classifier else []
    for line, ink, best, decision in reading.symbols:
        symbol = Symbol(
            best.label, line.box(ink), best.score, best.probability, best.known, False, ""
        )
        placed = Placed(ink, symbol, None, [labels[place] for place in best.nearest])
        if decision:
            insort(found[line], placed.decided(decision).spelt(spelling), key=along)
        elif not placed.is_ignored(spelling):
            found[line].append(placed.spelt(spelling))
    return found


def assemble_symbols(
    page: PageLayout,
    found: PlacedSymbols,
    spelling: Spelling,
    spaces: list[np.ndarray] | None = None,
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


def assemble_lines(
    page: PageLayout,
    found: PlacedSymbols,
    spelling: Spelling,
    spaces: list[np.ndarray] | None = None,
) -> list[Line]:
    """A line with no symbols stays only if a file gave it."""
    return [
        with_symbols(page.record(line), own, spelling, page.direction)
        for line, own in assemble_symbols(page, found, spelling, spaces).items()
        if own or page.given
    ]


def with_symbols(line: Line, symbols: list[Symbol], spelling: Spelling, direction: str) -> Line:
    if not (symbols := spelling.as_typed(symbols, direction)):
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
    """`placed` runs from the left."""
    items: list[Placed | None] = []  # with None for a space
    for each, space in zip(placed, [False, *spaces], strict=False):
        items += [None, each] if space else [each]
    labels = [each.symbol.label if each else None for each in items]
    items = [items[place] for place, _ in spelling.reordered(labels, direction, logical_order)]
    symbols = []
    for place, item in enumerate(items):
        if item:
            space = items[place - 1] is None if item.space is None else item.space
            symbols.append(replace(item.symbol, space_before=bool(place) and space))
    return symbols


def along(placed: Placed) -> float:
    return placed.ink.centre[0]


def gaps_of(components: list[Component], line: LinePicture) -> np.ndarray:
    """A tail that reaches under the symbol before it counts by half."""
    sides = np.zeros((len(components), 2))
    for own, component in zip(sides, components, strict=True):
        core = component.columns[np.abs(component.rows - line.axis) < line.height / 2]
        own += (component.left, component.right)
        own += (core.min(), core.max() + 1) if len(core) else own
    return (sides[1:, 0] - sides[:-1, 1]) / (2 * line.height)


def word_spaces(gaps: list[np.ndarray]) -> list[np.ndarray]:
    """Which of each line's gaps part words. A line may be spaced out, as a heading often is."""
    every = np.concatenate([[], *gaps])
    if not len(every):
        return [own > 0 for own in gaps]
    usual = np.quantile(every, 0.4)
    beyond = [own - max(usual, np.quantile([*own, *[usual] * PAGE_WORTH], 0.4)) for own in gaps]
    every = np.concatenate(beyond)
    # The narrower gaps show the spread within words, however many spaces there are.
    narrow = np.quantile(every, [0.1, 0.5])
    if np.mean(every > max(MIN_SPACE, 2.5 * np.ptp(narrow))) < FEWEST_SPACES:
        return [own > np.inf for own in gaps]
    least = max(MIN_SPACE, 2 * spread(every))
    least = max(0.7 * least, 0.45 * np.median(every[every > least]))
    return [own > least for own in beyond]
