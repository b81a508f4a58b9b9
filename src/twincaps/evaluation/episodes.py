"""The few-shot literature's protocol: N ways, K shots, and several queries of each class."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from twincaps.classifiers import Classifier
from twincaps.data.image_set import ImageSet, Indices
from twincaps.errors import TwincapsError, UsageError
from twincaps.evaluation.intervals import episode_interval
from twincaps.evaluation.protocols import result
from twincaps.evaluation.scoring import Floats, Scorer, score_trials
from twincaps.evaluation.settings import EvaluationSettings
from twincaps.evaluation.trials import EpisodeTrials, Trials, draw_episodes
from twincaps.formats.metrics import Row
from twincaps.models.siamese import Siamese
from twincaps.progress import log, progress_bar

PARTS = ("references", "queries", "scores", "all_scores", "model")
SMALL_CLASSES = 0.1  # the share of classes that may sit out, before the queries shrink for all
BASELINE_EPISODES = 100
MOST_TABLED = 8192  # images, whose scores take 270 MB
NUMBERS_AT_ONCE, NUMBERS_AT_ONCE_ON_A_GPU = 2**21, 2**26


def fitted_episodes(
    images: ImageSet, settings: EvaluationSettings, where: str
) -> list[EpisodeTrials]:
    """One set for each number of ways and shots that these images allow."""
    found = []
    for ways in sorted({settings.ways, *settings.more_ways}):
        for shots in sorted({1, settings.shots}):
            spare = np.sort(images.class_sizes[images.class_sizes > shots]) - shots
            if len(spare) < ways:
                log.info(
                    f"Note: {where} has no {ways}-way {shots}-shot episodes, since only "
                    f"{len(spare)} of its classes have {shots + 1} images."
                )
                continue
            most = int(spare[min(int(SMALL_CLASSES * len(spare)), len(spare) - ways)])
            # An uneven draw needs room for a class to take more than its share.
            queries = min(settings.queries, max(1, most // 2) if settings.dirichlet else most)
            if queries < settings.queries:
                log.info(f"Note: {shots}-shot episodes of {where} have {queries} queries a class.")
            if small := (images.class_sizes < shots + queries).sum():
                log.info(f"Note: {shots}-shot episodes of {where} leave out {small} small classes.")
            sizes = {"ways": ways, "shots": shots, "queries": queries, "count": settings.episodes}
            found.append(
                draw_episodes(images, **sizes, seed=settings.seed, dirichlet=settings.dirichlet)
            )
    return found


@dataclass(frozen=True)
class Embedded:
    """A split's images, embedded once for all the classifiers, ways and shots."""

    model: Siamese
    embeddings: Tensor
    is_tabled: bool = False  # whether scoring every two images once is the lesser work

    def at(self, indices: Indices) -> Tensor:
        return functional.embedding(self._tensor(indices), self.embeddings)  # faster than indexing

    def scores(self, left: Indices, right: Indices) -> Tensor:
        """(episodes, left) and (episodes, right) -> (episodes, left, right)."""
        if self.is_tabled:
            return self._table[self._tensor(left)[:, :, None], self._tensor(right)[:, None]]
        size = max(1, self.model.couples_at_once // (left.shape[1] * right.shape[1]))
        blocks = zip(self.at(left).split(size), self.at(right).split(size), strict=True)
        return torch.cat([self.model.scores(*block) for block in blocks])

    @cached_property
    def _table(self) -> Tensor:
        return self.model.scores(self.embeddings, self.embeddings)

    def _tensor(self, indices: Indices) -> Tensor:
        return torch.tensor(indices, device=self.embeddings.device)


class _Batch:
    """What classifiers may ask for. Each part is made when the first one asks."""

    def __init__(self, embedded: Embedded, trials: EpisodeTrials) -> None:
        self.model, self._embedded, self._trials = embedded.model, embedded, trials
        self._given = trials.references.reshape(len(trials), -1)

    @cached_property
    def references(self) -> Tensor:
        return self._embedded.at(self._trials.references)

    @cached_property
    def queries(self) -> Tensor:
        return self._embedded.at(self._trials.queries)

    @cached_property
    def scores(self) -> Tensor:
        found = self._embedded.scores(self._trials.queries, self._given)
        return found.unflatten(-1, self._trials.references.shape[1:])

    @cached_property
    def all_scores(self) -> Tensor:
        images = np.hstack([self._given, self._trials.queries])
        return self._embedded.scores(images, images)

    def classified(self, name: str, classifier: Classifier) -> Tensor:
        parts = {part: getattr(self, part) for part in parts_of(classifier)}
        versions = {part: x._version for part, x in parts.items() if isinstance(x, Tensor)}
        found = classifier(**parts)
        for part in (part for part in versions if parts[part]._version != versions[part]):
            delattr(
                self, part
            )  # it was changed in place, and the next classifier must not see that
        shape = (*self._trials.queries.shape, self._trials.references.shape[1])
        if not isinstance(found, Tensor) or found.shape != shape:
            had = tuple(found.shape) if isinstance(found, Tensor) else f"a {type(found).__name__}"
            raise UsageError(
                f"The classifier {name} must return a tensor of (episodes, queries, ways), here "
                f"{shape}, and returned {had}."
            )
        return found.detach()


def parts_of(classifier: Classifier) -> list[str]:
    is_module = isinstance(classifier, torch.nn.Module)
    wanted = inspect.signature(classifier.forward if is_module else classifier).parameters  # type: ignore[attr-defined]
    for name, own in wanted.items():
        is_named = own.kind not in (own.VAR_KEYWORD, own.VAR_POSITIONAL)
        if is_named and own.default is own.empty and name not in PARTS:
            raise UsageError(
                f"A classifier asks for `{name}`, and can be given only {', '.join(PARTS)}. Rename "
                "that parameter, or give it a value beside the `_target_`."
            )
    return [part for part in PARTS if part in wanted]


def episodes(
    model: Siamese,
    embeddings: Tensor,
    labels: Indices,
    drawn: Sequence[EpisodeTrials],
    classifiers: Mapping[str, Classifier],
) -> Iterator[Row]:
    is_graph = any("all_scores" in parts_of(each) for each in classifiers.values())
    sizes = [(len(x), x.references[0].size, x.queries.shape[1]) for x in drawn]
    couples = sum(count * ((a + b) ** 2 if is_graph else a * b) for count, a, b in sizes)
    embedded = Embedded(model, embeddings, len(labels) <= min(MOST_TABLED, couples**0.5))
    for trials in drawn:
        for name, right in answered(embedded, trials, classifiers).items():
            is_transductive = _sees_other_queries(embedded, trials[:4], name, classifiers[name])
            yield _row(right, trials, labels) | {
                "classifier": name,
                "transductive": is_transductive,
            }


def answered(
    embedded: Embedded, trials: EpisodeTrials, classifiers: Mapping[str, Classifier]
) -> dict[str, Floats]:
    """Each classifier's outcomes: (episodes, queries)."""
    images = trials.references[0].size + trials.queries.shape[1]
    numbers = NUMBERS_AT_ONCE if embedded.embeddings.is_cpu else NUMBERS_AT_ONCE_ON_A_GPU
    size = max(1, numbers // (images * max(images, embedded.embeddings.shape[1])))
    found: dict[str, list[Tensor]] = {name: [] for name in classifiers}
    starts = range(0, len(trials), size)
    for start in progress_bar("Episodes", len(starts), starts):
        batch = _Batch(embedded, trials[start : start + size])
        for name, classifier in classifiers.items():
            found[name].append(batch.classified(name, classifier))
    return {name: _outcomes(torch.cat(own), trials, name) for name, own in found.items()}


def baseline_episodes(
    scorer: Scorer, labels: Indices, drawn: Sequence[EpisodeTrials]
) -> Iterator[Row]:
    """By the nearest reference, on the first episodes alone, since whole pictures are slow."""
    for trials in (each[:BASELINE_EPISODES] for each in drawn):
        each_query = trials.references.repeat(trials.queries.shape[1], 0)
        scores = score_trials(scorer, Trials(trials.queries.ravel(), each_query)).amax(-1)
        yield _row(_outcomes(scores.unflatten(0, trials.queries.shape), trials, ""), trials, labels)


def _sees_other_queries(
    embedded: Embedded, trials: EpisodeTrials, name: str, classifier: Classifier
) -> bool:
    """It is tried and not declared, so that a table is right about a user's classifier too."""
    alone = replace(trials, queries=np.broadcast_to(trials.queries[:, :1], trials.queries.shape))
    firsts = []
    for own in (trials, alone):
        with torch.random.fork_rng(devices=[]):
            firsts.append(_Batch(embedded, own).classified(name, classifier)[:, 0])
    return not torch.allclose(firsts[0], firsts[1], atol=1e-6)


def _outcomes(scores: Tensor, trials: EpisodeTrials, name: str) -> Floats:
    """In a tie of n classes, the true one gets 1/n."""
    by_class = np.ascontiguousarray(scores.cpu().double().numpy().transpose(2, 0, 1))
    if np.isnan(top := by_class.max(0)).any():
        raise TwincapsError(f"Some scores of {name} are NaN, so the episodes cannot be judged.")
    best = by_class == top
    return np.asarray(np.take_along_axis(best, trials.truth[None], 0)[0] / best.sum(0))


def _row(right: Floats, trials: EpisodeTrials, labels: Indices) -> Row:
    count, ways, shots = trials.references.shape
    low, high = episode_interval(right)
    is_even = (np.sort(trials.truth) == np.sort(trials.truth[0])).all()
    return result("episodes", right.ravel(), labels[trials.queries].ravel(), ways, shots) | {
        **{"low": low, "high": high, "episodes": count},
        **{"queries": trials.queries.shape[1] // ways, "uneven": not is_even},
    }
