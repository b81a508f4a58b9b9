"""A reader's training set: glyphs to compose lines of, and labelled lines of the book."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from twincaps.books.writing.composing import SPACE, UNSURE, LabelledLine, Random, Style, composed
from twincaps.books.writing.degradation import LineBatch, degraded_batch
from twincaps.books.writing.glyphs import Glyph

LINES, WIDTH = 16, 192  # of a batch
LONGER = WIDTH + 32  # before it is bent
COMPOSED_SHARE, SPLICED_SHARE = 0.45, 0.5  # of the lines, and of the others
BEND, DEGRADATION, REAL_BEND, REAL_DEGRADATION = 1.0, 1.0, 1.0, 0.8
UNSTEADY = 1.5
POWER = 0.5
FEWEST_SYMBOLS = 4  # that are labelled, for each of the book's own lines in a batch


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """`glyphs` and `widths` have an entry for each class. `gaps` are between its symbols."""

    glyphs: list[list[Glyph]]
    widths: np.ndarray
    gaps: np.ndarray
    lines: list[LabelledLine] = field(default_factory=list)

    @cached_property
    def counts(self) -> np.ndarray:
        classes = np.concatenate([np.zeros(0, int), *(line.classes for line in self.lines)])
        return np.bincount(classes[classes >= 0], minlength=len(self.glyphs))

    def zoomed(self, across: float, down: float) -> "TrainingSet":
        if across == down == 1:
            return self
        glyphs = [[glyph.zoomed(across, down) for glyph in own] for own in self.glyphs]
        lines = [line.zoomed(across, down) for line in self.lines]
        return TrainingSet(glyphs, self.widths * across, self.gaps * across, lines)

    def with_those_of(self, other: "TrainingSet", numbers: np.ndarray) -> "TrainingSet":
        """`numbers` are those that the other's classes have here."""
        glyphs, widths = list(self.glyphs), self.widths.copy()
        for number, own in zip(numbers, other.glyphs, strict=True):
            glyphs[number] = glyphs[number] + own
        widths[numbers] = np.where(widths[numbers], widths[numbers], other.widths)
        lines = [line.renumbered(numbers) for line in other.lines]
        return TrainingSet(glyphs, widths, self.gaps, [*self.lines, *lines])

    def of_classes(self, kept: np.ndarray) -> "TrainingSet":
        """`kept` are their numbers, rising. The others' symbols stay in the lines, unnamed."""
        numbers = np.full(len(self.glyphs), UNSURE)
        numbers[kept] = np.arange(len(kept))
        lines = [line.renumbered(numbers) for line in self.lines]
        return TrainingSet(
            [self.glyphs[number] for number in kept], self.widths[kept], self.gaps, lines
        )

    def batch(self, random: Random) -> LineBatch:
        has_glyphs, lines = any(self.glyphs), []
        real = min(round(LINES * (1 - COMPOSED_SHARE)), int(self.counts.sum()) // FEWEST_SYMBOLS)
        made = (LINES - real) * has_glyphs
        symbols = self._symbols(random)
        for _ in range(made):
            lines.append(self.composed_line(symbols, random))
        for _ in range(LINES - made):
            is_spliced = random.random() < SPLICED_SHARE
            lines.append(self._spliced(random) if is_spliced else self._cropped(random))
        is_made = np.arange(LINES) < made
        bending = random.random(LINES) * np.where(is_made, BEND, REAL_BEND)
        degradation = random.random(LINES) * np.where(is_made, DEGRADATION, REAL_DEGRADATION)
        return degraded_batch(lines, WIDTH, bending, degradation, random)

    def composed_line(
        self, symbols: Iterator[tuple[int, Glyph]], random: Random, width: int = LONGER
    ) -> LabelledLine:
        gaps = self.gaps + random.uniform(-1.5, 1)
        style = Style(gaps, random.uniform(0, UNSTEADY), is_joined=random.random() < 0.1)
        return composed(symbols, style, width, random)

    def _symbols(self, random: Random) -> Iterator[tuple[int, Glyph]]:
        """The commoner classes come more often, but the rare ones more than in the book."""
        odds = (self.counts + 1) ** POWER * [bool(own) for own in self.glyphs]
        while True:
            for number in random.choice(len(odds), 128, p=odds / odds.sum()).tolist():
                own = self.glyphs[number]
                yield number, own[random.integers(len(own))]

    def _cropped(self, random: Random) -> LabelledLine:
        line = self.lines[_drawn(self._lengths, random)]
        start = int(random.integers(-LONGER // 3, max(1, line.ink.shape[1] - 2 * LONGER // 3)))
        start = max(0, min(start, line.ink.shape[1] - LONGER))
        return line.part(start, start + LONGER)

    def _spliced(self, random: Random) -> LabelledLine:
        """Of a few symbols from here and there, so that none is known by its neighbours."""
        parts, width = [], 0
        while width < LONGER:
            number, first = self._starts[_drawn(self._start_odds, random)]
            cuts = self._cuts[number]
            last = min(first + int(random.integers(1, 4)), len(cuts) - 1)
            parts.append(self.lines[number].part(cuts[first], max(cuts[last], cuts[first] + 1)))
            width += parts[-1].ink.shape[1]
        return LabelledLine.joined(parts).part(0, LONGER)

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.cumsum([(line.classes >= 0).sum() for line in self.lines])

    @cached_property
    def _cuts(self) -> list[list[int]]:
        """For each line, where each of its symbols starts, and where the last ends."""
        cuts = []
        for line in self.lines:
            halves = np.where(line.classes >= 0, self.widths[line.classes.clip(0)], 8) / 2
            lefts, rights = line.centres - halves, line.centres + halves
            inner = line.centres[:-1] + np.diff(line.centres) * halves[:-1] / (
                halves[:-1] + halves[1:]
            )
            own = np.r_[lefts[:1], inner, rights[-1:]].clip(0, line.ink.shape[1] - 1)
            cuts.append(np.rint(own).astype(int).tolist())
        return cuts

    @cached_property
    def _starts(self) -> list[tuple[int, int]]:
        return [
            (number, int(place))
            for number, line in enumerate(self.lines)
            for place in np.flatnonzero((line.classes >= 0) | (line.classes == SPACE))
        ]

    @cached_property
    def _start_odds(self) -> np.ndarray:
        classes = np.array([self.lines[number].classes[place] for number, place in self._starts])
        counts = np.where(classes >= 0, self.counts[classes.clip(0)], self.counts.max())
        return np.cumsum(counts**-0.5)


def _drawn(cumulative_odds: np.ndarray, random: Random) -> int:
    return int(np.searchsorted(cumulative_odds, random.random() * cumulative_odds[-1], "right"))
