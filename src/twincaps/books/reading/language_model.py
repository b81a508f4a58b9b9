"""A book's language model: how much likelier a class is after some others than it is as a rule.

It counts runs of `ORDER` classes, and smooths them after Kneser and Ney (1995).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from twincaps.books.writing.labelled_line import SPACE

ORDER, DISCOUNT = 6, 0.85
CHANCE_GAIN = 3.0  # nats. A model that foresees held-out text by no more is not used.
MOST_CONTEXTS = 20_000  # that are remembered

Context = tuple[int, ...]  # the latest first


@dataclass(frozen=True, eq=False)
class LanguageModel:
    """`runs` is (runs, ORDER), sorted: a context, and then the class that followed it.

    It tells classes apart only by their `kinds`, of which the last is a word space's. All digits
    are of one kind, so it never prefers one number to another. `usual` counts each kind in the
    book's own lines, and `weight` is the model's share of a mixture with those plain frequencies.
    """

    runs: np.ndarray
    counts: np.ndarray
    kinds: np.ndarray
    usual: np.ndarray
    weight: float = 1.0
    _known: dict[Context, tuple[slice, np.ndarray]] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, own: Sequence[np.ndarray], others: Sequence[np.ndarray], kinds: np.ndarray
    ) -> "LanguageModel":
        """Any other negative class than `SPACE` breaks a line's runs."""
        windows = _windows([*own, *others], kinds)
        usual = np.bincount(_windows(own, kinds)[:, -1], minlength=kinds[SPACE] + 1)
        # As bytes, the rows sort many times faster.
        rows = np.ascontiguousarray(windows, ">u2").view(f"V{2 * ORDER}")
        runs, counts = np.unique(rows, return_counts=True)
        return cls(runs.view(">u2").reshape(-1, ORDER).astype(np.int32), counts, kinds, usual)

    @classmethod
    def fitted(
        cls, own: Sequence[np.ndarray], others: Sequence[np.ndarray], kinds: np.ndarray
    ) -> "LanguageModel | None":
        """With the weight that best foresees some of the book's `own` lines, from all the rest.

        Nothing, if they cannot be foreseen, as a good cipher cannot.
        """
        own = list({line.tobytes(): line for line in own}.values())
        held_out = {line.tobytes(): line for line in own[1::3][:100]}
        kept, more = ([x for x in lines if x.tobytes() not in held_out] for lines in (own, others))
        rest = cls.of(kept, more, kinds)
        odds = [
            rest._odds(tuple(x[:-1]))[x[-1]] for x in _windows([*held_out.values()], kinds).tolist()
        ]
        weights = np.linspace(0, 1, 21)
        gains = np.log1p(np.outer(weights, np.subtract(odds, 1))).sum(1)
        if gains.max() <= CHANCE_GAIN:
            return None
        return replace(cls.of(own, others, kinds), weight=float(weights[gains.argmax()]))

    @property
    def start(self) -> Context:
        """A line starts as if after a word space."""
        return (int(self.kinds[SPACE]),) * (ORDER - 1)

    def after(self, context: Context, number: int) -> tuple[Context, float]:
        """The context that this class leaves, and how many times likelier it is there."""
        kind = int(self.kinds[number])
        return (kind, *context[:-1]), 1 + self.weight * (float(self._odds(context)[kind]) - 1)

    def of_classes(self, kept: np.ndarray) -> "LanguageModel":
        return replace(self, kinds=self.kinds[np.r_[kept, SPACE]])

    def _odds(self, context: Context) -> np.ndarray:
        return np.asarray(self._chances(context)[1] / self._frequencies)

    @cached_property
    def _columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.runs.T)

    @cached_property
    def _frequencies(self) -> np.ndarray:
        return np.asarray((self.usual + 1) / (self.usual + 1).sum())

    def _chances(self, context: Context) -> tuple[slice, np.ndarray]:
        """The runs that have this context, and the chance of each kind after it."""
        if found := self._known.get(context):
            return found
        rows, chances, depth = slice(0, len(self.runs)), self._frequencies, len(context)
        if context:
            rows, chances = self._chances(context[:-1])
            if rows.stop > rows.start:
                sought = np.array([context[-1], context[-1] + 1], np.int32)
                rows = slice(*(rows.start + self._columns[depth - 1, rows].searchsorted(sought)))
        if context and rows.stop > rows.start:
            following, size = self._columns[-1, rows], len(chances)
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


def kinds_of(texts: Sequence[str | None]) -> np.ndarray:
    """For classes with these texts, and for a word space. Two forms of a letter are one kind."""
    names = ["0" if text and text.isdecimal() else text or "" for text in texts]
    kinds = np.unique(np.array(names, object), return_inverse=True)[1]
    return np.r_[kinds, kinds.max() + 1]


def _windows(lines: Sequence[np.ndarray], kinds: np.ndarray) -> np.ndarray:
    """A row of kinds for each class: those before it, the latest first, and then its own."""
    margin = np.full(ORDER - 1, SPACE)
    classes = np.concatenate([margin, *(x for line in lines for x in (margin, line)), margin[:1]])
    is_own = np.concatenate(
        [margin == 0, *(x for line in lines for x in (margin == 0, line >= SPACE)), [False]]
    )
    # What is not known stands in a context as a kind of its own, which no reading has.
    each = np.where(classes >= SPACE, kinds[classes.clip(SPACE)], kinds[SPACE] + 1).astype(
        np.uint16
    )
    windows = sliding_window_view(each, ORDER)[is_own[ORDER - 1 :]]
    return windows[:, [*range(ORDER - 2, -1, -1), -1]]
