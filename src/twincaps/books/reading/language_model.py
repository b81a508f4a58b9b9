"""A book's language model: how much likelier a class is after some others than it is as a rule.

For each of several texts, it counts runs of `ORDER` classes, and smooths them after Kneser and Ney
(1995). It mixes those with the book's plain frequencies.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from twincaps.books.writing.labelled_line import SPACE

ORDER, DISCOUNT = 6, 0.85
CHANCE_GAIN = 5.0  # nats. A text that foresees held-out lines by no more is not used.
MOST_CONTEXTS = 20_000  # that are remembered

Context = tuple[int, ...]  # the latest first


@dataclass(frozen=True, eq=False)
class Counts:
    """Of one text. `runs` is (runs, ORDER), sorted: a context, and the kind that followed it."""

    runs: np.ndarray
    counts: np.ndarray
    _known: dict[Context, tuple[slice, np.ndarray]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, windows: np.ndarray) -> "Counts":
        # As bytes, the rows sort many times faster.
        rows = np.ascontiguousarray(windows, ">u2").view(f"V{2 * ORDER}")
        runs, counts = np.unique(rows, return_counts=True)
        return cls(runs.view(">u2").reshape(-1, ORDER).astype(np.int32), counts)

    def after(self, context: Context, frequencies: np.ndarray) -> tuple[slice, np.ndarray]:
        """The runs that have this context, and the chance of each kind after it."""
        if not (depth := len(context)):
            return slice(0, len(self.runs)), frequencies
        if found := self._known.get(context):
            return found
        (rows, chances), size = self.after(context[:-1], frequencies), len(frequencies)
        if rows.stop > rows.start:
            sought = np.array([context[-1], context[-1] + 1], np.int32)
            rows = slice(*(rows.start + self._columns[depth - 1, rows].searchsorted(sought)))
        if rows.stop > rows.start:
            following = self._columns[-1, rows]
            if depth == ORDER - 1:
                counts = np.bincount(following, self.counts[rows], size)
            else:  # in how many longer contexts each has followed
                pairs = np.unique(self._columns[depth, rows] * np.int64(size) + following)
                counts = np.bincount(pairs % size, minlength=size)
            spare = DISCOUNT * np.count_nonzero(counts)
            chances = (np.maximum(counts - DISCOUNT, 0) + spare * chances) / counts.sum()
        if len(self._known) > MOST_CONTEXTS:
            self._known.clear()
        self._known[context] = found = rows, chances
        return found

    @cached_property
    def _columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.runs.T)


@dataclass(frozen=True, eq=False)
class LanguageModel:
    """`parts` have their shares of the mixture. The rest is for `usual`, each kind's count.

    It tells classes apart only by their `kinds`, of which the last is a word space's. All digits
    are of one kind, so it never prefers one number to another.
    """

    parts: dict[Counts, float]
    kinds: np.ndarray
    usual: np.ndarray

    @classmethod
    def fitted(
        cls,
        own: Sequence[np.ndarray],
        texts: Sequence[Sequence[np.ndarray]],
        kinds: np.ndarray,
        counted: Sequence[Counts] = (),
    ) -> "LanguageModel | None":
        """With the shares that best foresee some of the book's `own` lines, from all other lines.

        Nothing, if they cannot be foreseen, as a good cipher cannot.
        """
        own = list({line.tobytes(): line for line in own}.values())
        held_out = {line.tobytes(): line for line in own[1::3][:100]}

        def usual(lines: Sequence[np.ndarray]) -> np.ndarray:
            return np.bincount(_windows(lines, kinds)[:, -1], minlength=kinds[SPACE] + 1)

        kept, *rests = ([x for x in y if x.tobytes() not in held_out] for y in (own, *texts))
        parts = [*(Counts.of(_windows(lines, kinds)) for lines in rests), *counted]
        plain, runs = _shares(usual(kept) + 1), _windows([*held_out.values()], kinds).tolist()
        odds = [[x.after(tuple(run), plain)[1][k] / plain[k] for *run, k in runs] for x in parts]
        if not (shares := _mixed(np.array(odds))).any():
            return None
        for number in np.flatnonzero(shares[: len(texts)]).tolist():
            if len(rests[number]) < len(texts[number]):
                parts[number] = Counts.of(_windows(texts[number], kinds))
        mixed = {replace(x): own for x, own in zip(parts, shares.tolist(), strict=True) if own}
        return cls(mixed, kinds, usual(own))

    @property
    def start(self) -> Context:
        """A line starts as if after a word space."""
        return (int(self.kinds[SPACE]),) * (ORDER - 1)

    def after(self, context: Context, number: int) -> tuple[Context, float]:
        """The context that this class leaves, and how many times likelier it is there."""
        kind, plain, odds = self.kinds.item(number), self._frequencies, 1.0
        for part, share in self.parts.items():
            odds += share * (part.after(context, plain)[1].item(kind) / plain.item(kind) - 1)
        return (kind, *context[:-1]), odds

    def surprises(self, classes: np.ndarray) -> np.ndarray:
        """For each class of a line: how much less likely it and the next are than the others."""
        context, odds = self.start, np.ones(len(classes))
        for place, number in enumerate(classes.tolist()):
            context, odds[place] = self.after(context, number)
        each = np.r_[np.log(odds).sum() / max(1, len(odds)) - np.log(odds), 0]
        return np.asarray(each[:-1] + each[1:])

    def of_classes(self, kept: np.ndarray) -> "LanguageModel":
        return replace(self, kinds=self.kinds[np.r_[kept, SPACE]])

    def counted_as(self, kinds: np.ndarray, numbers: np.ndarray) -> list[Counts]:
        """Its parts, for a larger alphabet in which its classes have these `numbers`."""
        new = np.full(len(self.usual) + 1, unknown := kinds[SPACE] + 1)
        new[self.kinds] = kinds[np.r_[numbers, SPACE]]
        each = (new[part.runs].repeat(part.counts, 0) for part in self.parts)
        return [Counts.of(windows[windows[:, -1] != unknown]) for windows in each]

    @cached_property
    def _frequencies(self) -> np.ndarray:
        return _shares(self.usual + 1)


def kinds_of(texts: Sequence[str | None]) -> np.ndarray:
    """For classes with these texts, and for a word space. Two forms of a letter are one kind."""
    names = ["0" if text and text.isdecimal() else text or "" for text in texts]
    kinds = np.unique(np.array(names, object), return_inverse=True)[1]
    return np.r_[kinds, kinds.max() + 1]


def _shares(counts: np.ndarray) -> np.ndarray:
    return np.asarray(counts / counts.sum())


def _mixed(odds: np.ndarray) -> np.ndarray:
    """The likeliest shares for these rows beside a row of ones, by expectation maximisation."""
    gains = np.log1p(np.linspace(0, 1, 21)[:, None, None] * (odds - 1)).sum(2).max(0)
    odds, shares = np.r_[odds, np.ones_like(odds[:1])], np.r_[gains > CHANCE_GAIN, 1.0]
    for _ in range(30 * shares[:-1].any()):
        shares = _shares(shares * (odds / (shares @ odds)).sum(1))
    return np.asarray(np.floor(100 * shares[:-1]) / 100)


def _windows(lines: Sequence[np.ndarray], kinds: np.ndarray) -> np.ndarray:
    """A row of kinds for each class: those before it, the latest first, and then its own."""
    margin = np.full(ORDER - 1, SPACE)
    classes = np.concatenate([margin, *(x for line in lines for x in (margin, line)), margin[:1]])
    is_own = np.concatenate(
        [margin == 0, *(x for line in lines for x in (margin == 0, line >= SPACE)), [False]]
    )
    # What is not known stands in a context as a kind of its own, which no reading has.
    each = np.where(classes >= SPACE, kinds[classes.clip(SPACE)], kinds[SPACE] + 1)
    windows = sliding_window_view(each.astype(np.uint16), ORDER)[is_own[ORDER - 1 :]]
    return windows[:, [*range(ORDER - 2, -1, -1), -1]]
