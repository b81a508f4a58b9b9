"""Find each class's nearest reference, among a few or among many thousands."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from twincaps.models.siamese import EMBEDDING_BATCH, Siamese

Scores = NDArray[np.float32]
Numbers = NDArray[np.int64]

SHORT_LIST_REFERENCES, SHORT_LIST_CLASSES = 64, 32
FULL_SEARCH_UP_TO = 200  # references, below which a short list saves nothing


@dataclass(frozen=True, eq=False)
class Search:
    """`classes` numbers each reference's class, from 0 and with no gaps."""

    model: Siamese
    embeddings: Tensor
    classes: Numbers

    @cached_property
    def firsts(self) -> Numbers:
        """Each class's first reference."""
        return self._by_class[self._starts]

    def scores(self, queries: Tensor, top: int | None, without: Numbers | None = None) -> Scores:
        """(queries, references). Given `top`, those that cannot be in the top classes may get −∞.

        So do the references of the class that `without` gives for each query.
        """
        hidden = np.zeros((len(queries), len(self.classes)), dtype=bool)
        if without is not None:
            hidden = self.classes == without[:, None]
        wanted = max(SHORT_LIST_CLASSES, 2 * (top or len(self.classes)))
        is_long = len(self.classes) > max(FULL_SEARCH_UP_TO, wanted)
        if not is_long or (rough := self.rough_scores(queries)) is None:
            scores = self.model.scores(queries, self.embeddings).cpu().numpy()
        else:
            scores = self._of_short_lists(queries, np.where(hidden, -np.inf, rough), wanted)
        return np.where(hidden, -np.inf, scores)

    def nearest(self, scores: Scores) -> tuple[Scores, Numbers]:
        """Each class's best score, and the reference that has it: both (queries, classes)."""
        grouped = scores[:, self._by_class]
        if len(self._starts) == len(self.classes):
            return grouped, np.broadcast_to(self._by_class, grouped.shape)
        best = np.maximum.reduceat(grouped, self._starts, axis=1)
        is_best = grouped == best[:, self.classes[self._by_class]]
        places = np.where(is_best, self._by_class, len(self.classes))
        return best, np.minimum.reduceat(places, self._starts, axis=1)

    def best(self, queries: Tensor, count: int, without: Numbers) -> Scores:
        """The scores of the `count` nearest classes, in descending order: (queries, count)."""
        found = []
        for start in range(0, len(queries), EMBEDDING_BATCH):
            chunk = slice(start, start + EMBEDDING_BATCH)
            by_class, _ = self.nearest(self.scores(queries[chunk], count, without[chunk]))
            found.append(np.take_along_axis(by_class, largest(by_class, count), 1))
        return np.concatenate(found)

    def short_lists(self, rough: Scores, references: int, classes: int) -> Numbers:
        """The references that look best, and one of each class that does, for the runners-up."""
        by_class, nearest = self.nearest(rough)
        of_classes = np.take_along_axis(nearest, largest(by_class, classes), 1)
        return np.hstack([largest(rough, references), of_classes])

    def rough_scores(self, queries: Tensor) -> Scores | None:
        """Cosines that cost little, if the head has any."""
        if self._sketches is None:
            return None
        return np.asarray((self._sketch(queries) @ self._sketches.T).cpu().numpy())

    def _of_short_lists(self, queries: Tensor, rough: Scores, classes: int) -> Scores:
        listed = np.sort(self.short_lists(rough, SHORT_LIST_REFERENCES, classes))
        is_again = np.diff(listed, prepend=-1) == 0
        listed = np.take_along_axis(listed, is_again.argsort(kind="stable"), 1)
        listed = listed[:, : (~is_again).sum(1).max(initial=1)]
        size = max(1, self.model.couples_at_once // listed.shape[1])
        blocks = zip(queries.split(size), torch.from_numpy(listed).split(size), strict=True)
        found = [self.model.scores(ours[:, None], self.embeddings[own]) for ours, own in blocks]
        scores = np.full(rough.shape, -np.inf, dtype=np.float32)
        np.put_along_axis(scores, listed, torch.cat(found)[:, 0].cpu().numpy(), 1)
        return scores

    @cached_property
    def _sketches(self) -> Tensor | None:
        return self._sketch(self.embeddings) if self._sketch else None

    @property
    def _sketch(self) -> Any:
        return getattr(self.model.head, "sketch", None)

    @cached_property
    def _by_class(self) -> Numbers:
        return np.argsort(self.classes, kind="stable")

    @cached_property
    def _starts(self) -> Numbers:
        return np.flatnonzero(np.diff(self.classes[self._by_class], prepend=-1))


def largest(scores: Scores, count: int) -> Numbers:
    """The places of each row's `count` largest, or of all that it has, in descending order."""
    return torch.from_numpy(scores).topk(min(count, scores.shape[1])).indices.numpy()
