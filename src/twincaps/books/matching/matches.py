"""Score a lattice's runs against the references, each only once it is asked for."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from twincaps.books.layout.symbols import prepared, templates
from twincaps.books.matching.lattice import Lattice
from twincaps.images.preparation import Pixels
from twincaps.models.search import Numbers, Scores, Search
from twincaps.models.siamese import EMBEDDING_BATCH

WORTH_OF_A_REFERENCE = 2  # symbols of the page


SHORT_LIST = 8  # references, and as many classes


class Patterns:
    """The references' templates, and a number for each by which its pixels are known again."""

    def __init__(self, pixels: Pixels) -> None:
        self.templates = templates(pixels)
        self.digests = np.array([hash(each.tobytes()) for each in pixels])

    def correlations(self, others: Scores) -> Scores:
        # By torch, since NumPy's own threads would compete with the model's.
        return np.asarray(torch.from_numpy(others) @ torch.from_numpy(self.templates).T)


class PagePatterns:
    """Each reference's template, averaged with those of the page's symbols that were read as it.

    That takes out the accidents of one impression, and takes in the page's own type.
    """

    def __init__(self, patterns: Patterns, symbols: Scores, read_as: Numbers) -> None:
        self._sums = WORTH_OF_A_REFERENCE * patterns.templates
        np.add.at(self._sums, read_as, symbols)
        self._squares = np.square(self._sums).sum(1)

    def correlations(self, others: Scores, listed: Numbers, read_as: Numbers) -> Scores:
        """(others, listed). One that was `read_as` a reference is left out of that one's mean."""
        is_in = listed == read_as[:, None]
        dots = np.einsum("op,olp->ol", others, self._sums[listed])
        squares = self._squares[listed] - is_in * (2 * dots - 1)
        return np.asarray((dots - is_in) / np.sqrt(squares.clip(1e-6)), np.float32).clip(-1, 1)


@dataclass
class Seen:
    """What a later reading of the page, with the same model, need not work out again."""

    embedding: Tensor
    template: Scores
    short_list: bytes = b""
    scores: Scores | None = None


Embedded = dict[Hashable, Seen]


class Matches:
    """For each run, a short list of references, with the model's score and their correlation."""

    def __init__(
        self, lattice: Lattice, patterns: Patterns, search: Search, memory: Embedded
    ) -> None:
        self.lattice, self.search = lattice, search
        self._patterns, self._memory = patterns, memory
        columns = min(SHORT_LIST, len(search.classes)) + min(SHORT_LIST, len(search.firsts))
        shape = len(lattice), columns
        self.listed = np.zeros(shape, np.int64)
        self.scores, self.correlations = np.zeros((2, *shape), np.float32)
        self.is_scored = np.zeros(len(lattice), dtype=bool)
        self._learned: PagePatterns | None = None
        self._read_as = np.full(len(lattice), -1)

    def score(self, runs: Numbers) -> None:
        runs, search = runs[~self.is_scored[runs]], self.search
        for start in range(0, len(runs), EMBEDDING_BATCH):
            batch = runs[start : start + EMBEDDING_BATCH]
            seen = self._seen(batch.tolist())
            embeddings = torch.stack([each.embedding for each in seen])
            correlations = self._patterns.correlations(self._templates(batch))
            if (rough := search.rough_scores(embeddings)) is None:
                rough = search.scores(embeddings, None)
            else:
                rough += correlations / 4
            self.listed[batch] = listed = search.short_lists(rough, SHORT_LIST, SHORT_LIST)
            self.scores[batch] = self._scores(seen, embeddings, listed)
            self.correlations[batch] = np.take_along_axis(correlations, listed, 1)
            self.is_scored[batch] = True
        self._correlate_afresh(runs)

    def learn_from(self, path: Numbers, read_as: Numbers) -> None:
        """From now on, correlations are with the means of what this reading took for each."""
        self._learned = PagePatterns(self._patterns, self._templates(path), read_as)
        self._read_as[:] = -1
        self._read_as[path] = read_as
        self._correlate_afresh(np.flatnonzero(self.is_scored))

    def _correlate_afresh(self, runs: Numbers) -> None:
        if not self._learned:
            return
        for start in range(0, len(runs), EMBEDDING_BATCH):
            batch = runs[start : start + EMBEDDING_BATCH]
            self.correlations[batch] = self._learned.correlations(
                self._templates(batch), self.listed[batch], self._read_as[batch]
            )

    def _templates(self, runs: Numbers) -> Scores:
        return np.array([each.template for each in self._seen(runs.tolist())])

    def _seen(self, runs: list[int]) -> list[Seen]:
        lattice, model = self.lattice, self.search.model
        if new := [run for run in runs if lattice.name(run) not in self._memory]:
            pixels = prepared(
                [(lattice.picture(run), lattice.component(run)) for run in new], model
            )
            seen = map(Seen, model.embed([pixels]), templates(pixels))
            self._memory.update(zip(map(lattice.name, new), seen, strict=True))
        return [self._memory[lattice.name(run)] for run in runs]

    def _scores(self, seen: list[Seen], embeddings: Tensor, listed: Numbers) -> Scores:
        lists = [digests.tobytes() for digests in self._patterns.digests[listed]]
        if new := [place for place, each in enumerate(seen) if each.short_list != lists[place]]:
            theirs = self.search.embeddings[torch.from_numpy(listed[new])]
            scores = self.search.model.scores(embeddings[new, None], theirs)[:, 0].cpu().numpy()
            for place, own in zip(new, scores, strict=True):
                seen[place].short_list, seen[place].scores = lists[place], own
        return np.array([each.scores for each in seen])
