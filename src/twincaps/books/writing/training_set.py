"""A reader's training set: glyphs to compose lines of, and labelled lines of the book."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from twincaps.books.writing.composing import Random, Style, composed
from twincaps.books.writing.degradation import LineBatch, degraded_batch
from twincaps.books.writing.glyphs import BODY, Glyph
from twincaps.books.writing.labelled_line import UNKNOWN, UNSURE, LabelledLine, TypedLine

PIXELS, WIDTH = 3072, 256  # along all the lines of a batch, and along each piece of a line
LONGER = 1.2  # a piece is, before it is bent
COMPOSED_SHARE, SPLICED_SHARE = 0.45, 0.5  # of the lines, and of the others
UNKNOWN_SHARE = 0.12  # of the composed symbols


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """`glyphs` has an entry for each class, and `gaps` are between its symbols.

    `typed` lines are kept as text, since their classes depend on the alphabet. `texts` are further
    lines of the book's language. `unknowns` are glyphs of no class.
    """

    glyphs: list[list[Glyph]]
    gaps: np.ndarray
    lines: list[LabelledLine] = field(default_factory=list)
    typed: list[TypedLine] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    unknowns: list[Glyph] = field(default_factory=list)

    @cached_property
    def counts(self) -> np.ndarray:
        classes = np.concatenate([np.zeros(0, int), *(line.classes for line in self.lines)])
        return np.bincount(classes[classes >= 0], minlength=len(self.glyphs))

    def zoomed(self, across: float, down: float) -> "TrainingSet":
        if across == down == 1:
            return self
        glyphs = [[glyph.zoomed(across, down) for glyph in own] for own in self.glyphs]
        lines = [line.zoomed(across, down) for line in self.lines]
        typed = [line.zoomed(across, down) for line in self.typed]
        return TrainingSet(glyphs, self.gaps * across, lines, typed, self.texts)

    def with_those_of(self, other: "TrainingSet", numbers: np.ndarray) -> "TrainingSet":
        """`numbers` are those that the other's classes have here. A line typed again is mended."""
        glyphs = list(self.glyphs)
        for number, own in zip(numbers, other.glyphs, strict=True):
            glyphs[number] = glyphs[number] + own
        lines = [*self.lines, *(line.renumbered(numbers) for line in other.lines)]
        again = {line.pixels.tobytes() for line in self.typed} if other.typed else set()
        typed = [*self.typed, *(x for x in other.typed if x.pixels.tobytes() not in again)]
        return TrainingSet(
            glyphs, self.gaps, lines, typed, [*dict.fromkeys(self.texts + other.texts)]
        )

    def of_classes(self, kept: np.ndarray) -> "TrainingSet":
        """`kept` are their numbers, rising. The others' symbols stay in the lines, unnamed."""
        numbers = np.full(len(self.glyphs), UNSURE)
        numbers[kept] = np.arange(len(kept))
        lines = [line.renumbered(numbers) for line in self.lines]
        return replace(self, glyphs=[self.glyphs[number] for number in kept], lines=lines)

    def batch(self, random: Random) -> tuple[LineBatch, int]:
        """And how many of its lines are the book's own, which come before the composed ones."""
        drawn = [self.lines[_drawn(self._odds, random)] for _ in range(32 * self.counts.any())]
        is_whole = bool(drawn) and not drawn[0].is_placed
        width = 64 * max(1, round(drawn[0].width / 64)) if is_whole else WIDTH
        count, lines = max(2, round(PIXELS / width)), list[LabelledLine]()
        real = round(count * (1 - COMPOSED_SHARE * any(self.glyphs)))
        # A few confirmed symbols must not fill half of every batch.
        real = min(real, int(self.counts.sum()) // 4) if any(self.glyphs) else real
        for line in drawn:
            if len(lines) < real and (
                line.is_placed or (is_whole and line.width < LONGER * width + 32)
            ):
                lines.append(
                    self._piece(line, round(LONGER * width), random) if line.is_placed else line
                )
        real, symbols = len(lines), self._symbols(random)
        while len(lines) < count and any(self.glyphs):
            lines.append(self.composed_line(symbols, round(LONGER * width), random))
        bending, degradation = random.random((2, len(lines)))
        degradation[:real] /= 2  # they have their own
        return degraded_batch(lines, width, bending, degradation, random), real

    def composed_line(
        self, symbols: Iterator[tuple[int, Glyph]], width: int, random: Random
    ) -> LabelledLine:
        gaps = self.gaps + random.uniform(-1.5, 1)
        style = Style(gaps, random.uniform(0, 1.5), is_joined=random.random() < 0.1)
        return composed(symbols, style, width, random)

    def _symbols(self, random: Random) -> Iterator[tuple[int, Glyph]]:
        """The commoner classes come more often, but the rare ones more than in the book."""
        odds = np.sqrt(self.counts + 1) * [bool(own) for own in self.glyphs]
        while True:
            for number in random.choice(len(odds), 128, p=odds / odds.sum()).tolist():
                is_unknown = random.random() < UNKNOWN_SHARE and self.unknowns
                own = self.unknowns if is_unknown else self.glyphs[number]
                yield UNKNOWN if is_unknown else number, own[random.integers(len(own))]

    def _piece(self, line: LabelledLine, width: int, random: Random) -> LabelledLine:
        """A stretch of it, or runs from here and there, so that it learns no line by heart."""
        if random.random() >= SPLICED_SHARE:
            cuts = self._cuts[line]
            start = random.uniform(-width / 3, max(1, line.width - 2 * width / 3))
            return line.part(cuts[max(0, int(cuts.searchsorted(start)) - 1)], line.width)
        parts: list[LabelledLine] = []
        while sum(part.width for part in parts) < width:
            line, first = self._runs[_drawn(self._run_odds, random)]
            cuts = self._cuts[line]
            last = min(first + int(random.integers(1, 4)), len(cuts) - 1)
            parts.append(line.part(cuts[first], cuts[last]))
        return LabelledLine.joined(parts)

    @cached_property
    def _odds(self) -> np.ndarray:
        """Cumulative. A typed line counts for several of its own readings."""
        return np.cumsum(
            [np.count_nonzero(x.classes >= 0) * (1 + 2 * x.is_typed) for x in self.lines]
        )

    @cached_property
    def _cuts(self) -> dict[LabelledLine, np.ndarray]:
        """Its two ends, and between them the pixels where it may be parted. No accent is."""
        cuts = {}
        for line in (own for own in self.lines if own.is_placed):
            is_apart = np.diff(line.centres) > BODY / 2
            between = (line.centres[:-1] + line.centres[1:])[is_apart] / 2
            cuts[line] = np.unique(np.r_[0, between.clip(0, line.width), line.width].astype(int))
        return cuts

    @cached_property
    def _runs(self) -> list[tuple[LabelledLine, int]]:
        return [
            (line, place) for line, cuts in self._cuts.items() for place in range(len(cuts) - 1)
        ]

    @cached_property
    def _run_odds(self) -> np.ndarray:
        """Cumulative. A run starts more often at a rare class."""
        odds = []
        for line, cuts in self._cuts.items():
            counts = np.where(
                line.classes >= 0, self.counts[line.classes.clip(0)], self.counts.max()
            )
            owners = (cuts.searchsorted(line.centres, "right") - 1).clip(0, len(cuts) - 2)
            odds.append(np.bincount(owners, counts**-0.5, len(cuts) - 1))
        return np.concatenate(odds).cumsum()


def _drawn(cumulative_odds: np.ndarray, random: Random) -> int:
    return int(np.searchsorted(cumulative_odds, random.random() * cumulative_odds[-1], "right"))
