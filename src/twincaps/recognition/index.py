"""A model's references, embedded and ready to be ranked. It works on prepared pixels."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit

from twincaps.errors import TwincapsError, UsageError
from twincaps.images.decoding import ImageInput
from twincaps.images.preparation import Pixels
from twincaps.models.acceptance import Acceptance
from twincaps.models.adaptation import Adaptation
from twincaps.models.model_file import model_file
from twincaps.models.references import References
from twincaps.models.search import Numbers, Scores, Search
from twincaps.models.siamese import Pooling, Siamese, class_scores
from twincaps.recognition.adapting import AdaptedClasses, adapted
from twincaps.recognition.enrolling import read_references


class Match(NamedTuple):
    """A class, its score (a logit), and the nearest of its references."""

    label: str
    score: float
    probability: float
    reference: str


@dataclass(frozen=True)
class Prediction:
    """The best class. `known` is false if the query is likely to be none of the classes."""

    label: str
    score: float
    probability: float
    known: bool
    reference: str
    ranked: list[Match]


class Index:
    """Threads may share it: each reader works on the references as they were when it began."""

    def __init__(
        self,
        model: Siamese,
        references: References | None = None,
        adaptation: Adaptation | None = None,
    ) -> None:
        self.model = model.eval()
        self._lock = threading.RLock()
        # Joined only when they are read, so that adding one at a time takes linear time.
        self._parts = [read_references({}, model)]
        self._searchable: tuple[References, Search] | None = None
        self._acceptance: Acceptance | None = None
        self.adaptation = adaptation
        self._adapted: AdaptedClasses | None = None
        if references:
            self.extend(references)

    @property
    def references(self) -> References:
        with self._lock:
            if len(self._parts) > 1:
                self._parts = [References.joined(self._parts)]
            return self._parts[0]

    def stored(self) -> bytes:
        with self._lock:
            references = self.references if self.references.labels else None
            return model_file(self.model, references, self.adaptation)

    def extend(self, new: References) -> None:
        with self._lock:
            self._parts.append(replace(new, embeddings=new.embeddings.to(self.model.device)))
            self._searchable = self._acceptance = self._adapted = None

    def remove(self, label: str) -> None:
        with self._lock:
            if label not in self.references.labels:
                raise TwincapsError(f"There is no class {label!r}. `labels` lists the classes.")
            self._parts = [self.references.without(label)]
            self.adaptation = self.adaptation and self.adaptation.among({*self.references.labels})
            self._searchable = self._acceptance = self._adapted = None

    def adapt(self, pictures: Sequence[ImageInput]) -> list[str]:
        """The fault of each picture that could not be used. Others may predict meanwhile."""
        adaptation, skipped = adapted(*self.searchable(), pictures)
        with self._lock:
            self.adaptation, self._adapted = adaptation.among({*self.references.labels}), None
        return skipped

    def predict(self, queries: Pixels, top: int | None, false_accept: float) -> list[Prediction]:
        return self.predict_with_places(queries, top, false_accept)[0]

    def predict_with_places(
        self, queries: Pixels, top: int | None, false_accept: float
    ) -> tuple[list[Prediction], Numbers]:
        """And the place among the references of each ranked class's nearest one."""
        references, search, acceptance, adapted_classes = self.made_ready()
        if top is not None and top < 1:
            raise UsageError(f"top is {top}. Give a whole number from 1 up.")
        by_mean = self.model.pooling == Pooling.MEAN
        embeddings = self.model.embed([queries])
        scores = search.scores(embeddings, None if by_mean else top)
        by_class, nearest = search.nearest(scores)
        totals = by_class
        if adapted_classes:
            # They only rank. An unknown symbol may have joined one, so they cannot decide `known`.
            totals = adapted_classes.scores(queries, embeddings, top)
        elif by_mean:
            classes = torch.from_numpy(search.classes)
            totals = class_scores(torch.from_numpy(scores), classes, len(search.firsts)).numpy()
        orders = np.argsort(-totals, axis=1, kind="stable")[:, :top]
        known = acceptance.accepts(by_class, orders[:, 0], self.model.calibration, false_accept)
        totals, nearest = (
            np.take_along_axis(totals, orders, 1),
            np.take_along_axis(nearest, orders, 1),
        )
        rows = zip(totals, nearest, known.tolist(), strict=True)
        return [_prediction(references, *row) for row in rows], nearest

    def made_ready(self) -> tuple[References, Search, Acceptance, AdaptedClasses | None]:
        with self._lock:
            references, search = self.searchable()
            self._acceptance = self._acceptance or Acceptance(search)
            if self.adaptation and not self._adapted:
                self._adapted = AdaptedClasses(references, search, self.adaptation)
            return references, search, self._acceptance, self._adapted

    def searchable(self) -> tuple[References, Search]:
        with self._lock:
            if not self._searchable:
                references = self.references
                if not references.labels:
                    raise TwincapsError(
                        "There are no references. Call `add` or `add_folder` first."
                    )
                labels = np.array(references.labels, dtype=object)
                classes = np.unique(labels, return_inverse=True)[1]
                self._searchable = references, Search(self.model, references.embeddings, classes)
            return self._searchable


def _prediction(
    references: References, scores: Scores, nearest: Numbers, known: bool
) -> Prediction:
    ranked = [
        Match(references.labels[place], score, float(expit(score)), references.names[place])
        for score, place in zip(scores.tolist(), nearest, strict=True)
    ]
    best = ranked[0]
    return Prediction(best.label, best.score, best.probability, known, best.reference, ranked)
