"""A whole evaluation. Building it reads and checks all its data, so build it before training."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from twincaps.classifiers import couples
from twincaps.data.cache import pictures_digest
from twincaps.data.image_set import ImageSet
from twincaps.data.source import DataSource
from twincaps.data.sources.mnist import Mnist
from twincaps.errors import UsageError
from twincaps.evaluation import baselines, claims, episodes, protocols
from twincaps.evaluation.embeddings import block_by_block, embedding_map, pose_responses
from twincaps.evaluation.gallery import pictured_trials
from twincaps.evaluation.held_out import HeldOut, gives_trials
from twincaps.evaluation.scoring import ModelScorer, Scorer, embed_images, outcomes, score_trials
from twincaps.evaluation.settings import EvaluationSettings
from twincaps.evaluation.trials import official_trials
from twincaps.files import PathLike
from twincaps.formats.metrics import QUALIFIERS, Findings, Row, counts_key, outcomes_key
from twincaps.images.preparation import Preparation
from twincaps.keys import Limits, refuse_unknown_arguments
from twincaps.models.devices import pick_device
from twincaps.models.model_file import load_model
from twincaps.models.siamese import Siamese
from twincaps.progress import log

HAUSDORFF_TRIALS = 400  # it scores one couple at a time


class Suite:
    def __init__(
        self,
        name: str,
        source: DataSource,
        preparation: Preparation,
        settings: EvaluationSettings,
        limits: Limits,
    ) -> None:
        if 8 in settings.views and preparation.height != preparation.width:
            raise UsageError("Eight views need a square input. Set evaluation.views=[1].")
        self.name, self.preparation, self.settings = name, preparation, settings
        self._file_name = source.file_name
        self._source, self._limits = source, limits
        self.splits: dict[tuple[str, str], HeldOut] = {}
        has_test_alone = "test" in settings.splits and not len(
            source.listed("validation", preparation)
        )
        if "validation" in settings.splits and not has_test_alone:
            self.splits[name, "validation"] = self.validation
        self.official_runs: ImageSet | None = None
        if "test" in settings.splits:
            self._add_test(source, limits)
        self.final = self.splits.get((name, "test")) or self.validation
        self._episodes = {
            own: episodes.fitted_episodes(own.images, settings, own.where)
            for own in self.splits.values()
            if "episodes" in own.settings.protocols
        }
        if set(settings.protocols) == {"episodes"} and not self._episodes[self.final]:
            raise UsageError(
                f"{settings.ways}-way episodes need {settings.ways} classes of 2 images or more, "
                f"and {self.final.where} has fewer. Lower evaluation.ways, or add classes."
            )
        for classifier in settings.named_classifiers.values():
            episodes.parts_of(classifier)
        self._is_synthetic, self._digests = source.synthetic, self._final_digests()

    @cached_property
    def validation(self) -> HeldOut:
        """Training and calibration need it, whichever splits are scored."""
        return HeldOut.of(
            self._source, "validation", self.preparation, self.settings, self._limits, self.name
        )

    def _add_test(self, source: DataSource, limits: Limits) -> None:
        name, preparation, settings = self.name, self.preparation, self.settings
        if not self.splits or gives_trials(source.listed("test", preparation)):
            self.splits[name, "test"] = HeldOut.of(
                source, "test", preparation, settings, limits, name
            )
        else:
            log.info("Note: %s has too few images for a test split.", name)
        if "official" in settings.protocols and source.has_official_runs:
            self.official_runs = source.load("official", preparation)
        # Transfer is a protocol for Omniglot's models, and other data should need no download.
        if "mnist" in settings.protocols and source.has_official_runs:
            digits = replace(settings, protocols=["between"], ways=10, max_ways=10, more_ways=[])
            self.splits["mnist", "test"] = HeldOut.of(
                Mnist(), "test", preparation, digits, Limits(), "MNIST"
            )

    def _about(self, model: Siamese) -> dict[str, object]:
        """`ways` and `more_ways` are the points of the curves that summaries show."""
        return {
            "ways": self.settings.ways,
            "more_ways": list(self.settings.more_ways),
            "model": model.name,
            "data": self.name,
            "parameters": model.parameter_count,
            "preparation": asdict(model.preparation),
            "synthetic": self._is_synthetic,
            **self._digests,
            "fingerprints": {
                f"{d}/{s}": own.images.fingerprint for (d, s), own in self.splits.items()
            },
        }

    def _final_digests(self) -> dict[str, str]:
        """Of the final split. They are equal however its pictures were prepared."""
        images = self.final.images
        classes = hashlib.sha256(repr(images.class_names).encode()).hexdigest()[:16]
        return {"classes": classes, "pictures": pictures_digest(images)}

    def calibrate_if_needed(self, model: Siamese) -> None:
        """A model from plain Python has no calibration. Most protocols need only a ranking."""
        has_validation = len(self._source.listed("validation", self.preparation))
        needs_one = {"verification", "open_set"} & set(self.settings.protocols)
        if model.calibration.references or not (has_validation or needs_one):
            return
        if not has_validation:
            raise UsageError(
                f"The model has no calibration, which {min(needs_one)} needs, and {self.name} has "
                "no validation split to fit one on. Run `twincaps calibrate` on other classes."
            )
        self.validation.calibrate(model)

    def run(self, model: Siamese, before: Siamese | None = None) -> Findings:
        """`before` is the model that fine-tuning started from. It is scored as a baseline."""
        findings = Findings(self._about(model))
        for (data, split), held_out in self.splits.items():
            log.info("Evaluating on the %s split of %s", split, data)
            rows = self._split_rows(
                model, before, held_out, findings if data == self.name else None
            )
            _file(findings, rows, data, split)
        if self.official_runs is not None:
            trials = official_trials(self.official_runs)
            for marks, scorer in self._scorers(model, before, self.official_runs):
                rows = protocols.official(scorer, self.official_runs, trials)
                _file(findings, (row | marks for row in rows), self.name, "test")
        return findings

    def _split_rows(
        self, model: Siamese, before: Siamese | None, held_out: HeldOut, pictured: Findings | None
    ) -> Iterator[Row]:
        for marks, scorer in self._scorers(model, before, held_out.images):
            rows = self._protocol_rows(scorer, held_out, marks, pictured)
            yield from (row | marks for row in rows)
        if model.classes and set(held_out.listed.class_names) <= set(model.classes):
            yield _classification(model, held_out.whole, embed_images(model, held_out.whole))
            for name, share, embeddings in block_by_block(model, held_out.whole):
                yield _classification(model, held_out.whole, embeddings) | {
                    "block": name,
                    "share": share,
                }
        elif pictured and held_out is self.final:
            for name, share, embeddings in block_by_block(model, held_out.images):
                scores = score_trials(ModelScorer(model, [embeddings]), held_out.within)
                (row,) = protocols.within(scores, held_out.images, held_out.within, by_group=False)
                yield row | {"block": name, "share": share}

    def _protocol_rows(
        self,
        scorer: Scorer,
        held_out: HeldOut,
        marks: Row,
        pictured: Findings | None,
    ) -> Iterator[Row]:
        wanted, baseline = held_out.settings.protocols, marks.get("baseline")
        if "verification" in wanted and baseline in (None, "before"):
            yield from protocols.verification(scorer, held_out)
        arrays = pictured.arrays if pictured and held_out is self.final and not marks else None
        if "within" in wanted or ("styles" in wanted and not marks):
            trials = (
                held_out.within.first(HAUSDORFF_TRIALS)
                if baseline == "hausdorff"
                else held_out.within
            )
            scores = score_trials(scorer, trials)
        if "within" in wanted:
            yield from protocols.within(scores, held_out.images, trials, by_group=not marks)
            if arrays is not None and isinstance(scorer, ModelScorer):
                arrays |= pictured_trials(held_out.images, trials, scores, self._file_name)
                arrays |= embedding_map(scorer, held_out.images) | pose_responses(
                    scorer, held_out.images
                )
        if "styles" in wanted and not marks:
            distances = claims.unlikeness(held_out, self.preparation)
            yield from claims.styles(outcomes(scores), held_out, distances)
            if arrays is not None:
                arrays["styles.pictures"] = claims.style_examples(held_out, distances)
        is_drawn = self.preparation.kind != "photo"
        if "small_changes" in wanted and not marks and is_drawn and isinstance(scorer, ModelScorer):
            changes = claims.Changes.of(held_out)
            yield from claims.small_changes(scorer, held_out.images, changes)
            if arrays is not None:
                arrays["small_changes.pictures"] = changes.examples(held_out.images)
        if "between" in wanted and baseline != "hausdorff":
            yield from protocols.n_way(scorer, held_out)
            if not marks and isinstance(scorer, ModelScorer):
                yield from protocols.n_shot(scorer, held_out)
        if "episodes" in wanted and baseline != "hausdorff" and "views" not in marks:
            yield from self._episode_rows(scorer, held_out, is_baseline=bool(marks))
        if "retrieval" in wanted and isinstance(scorer, ModelScorer):
            yield from protocols.retrieval(scorer, held_out)
        if "open_set" in wanted and not marks and isinstance(scorer, ModelScorer):
            fitted_on = self.splits.get((self.name, "validation"))
            yield from protocols.open_set(scorer, held_out, held_out is fitted_on)

    def _episode_rows(self, scorer: Scorer, held_out: HeldOut, is_baseline: bool) -> Iterator[Row]:
        drawn, labels = self._episodes[held_out], held_out.images.labels
        if not isinstance(scorer, ModelScorer):
            return episodes.baseline_episodes(scorer, labels, drawn)
        named = {"couples": couples} if is_baseline else self.settings.named_classifiers
        return episodes.episodes(scorer.model, scorer.views[0], labels, drawn, named)

    def _scorers(
        self, model: Siamese, before: Siamese | None, images: ImageSet
    ) -> Iterator[tuple[Row, Scorer]]:
        """Everything that sits the trials, with the keys that mark its rows."""
        views = [embed_images(model, images, view) for view in range(max(self.settings.views))]
        yield {}, ModelScorer(model, views[:1])
        if len(views) > 1:
            yield {"views": len(views)}, ModelScorer(model, views)
        if before:
            yield {"baseline": "before"}, ModelScorer(before, [embed_images(before, images)])
        for name in baselines.among(self.settings.baselines, self.preparation):
            yield {"baseline": name}, baselines.Baseline(name, images, self.preparation)


def _classification(model: Siamese, images: ImageSet, embeddings: Tensor) -> Row:
    guesses = np.array(model.classes, dtype=object)[model.confidences(embeddings).argmax(1).cpu()]
    right = (guesses == images.classes).astype(float)
    return protocols.result("classification", right, np.arange(len(images)), len(model.classes), 0)


def _file(findings: Findings, rows: Iterable[Row], data: str, split: str) -> None:
    for found in rows:
        row: Row = {"data": data, "split": split, "views": 1} | found
        right, classes, among = row.pop("outcomes"), row.pop("of"), row.pop("among", 0)
        if not among:  # or else every class gets a count, so that two protocols can be paired
            classes = np.unique(classes, return_inverse=True)[1]
        is_overall = not any(key in row for key in QUALIFIERS)
        if is_overall:
            findings.arrays[outcomes_key(row)] = right.astype(np.float32)
        if is_overall or among:
            counts = np.bincount(classes, minlength=among), np.bincount(classes, right, among)
            findings.arrays[counts_key(row)] = np.array(counts, np.float32)
        findings.rows.append(row)


def evaluate(
    model: Siamese | PathLike,
    source: DataSource,
    ways: int = 20,
    shots: int = 1,
    *,
    trust: bool = False,
    **settings: Any,
) -> list[Row]:
    """The rows of metrics.json. `settings` are the other keys of the `evaluation` group.

    The model is left as it was. One with no calibration is scored with one from validation.
    """
    if not isinstance(source, DataSource):
        raise UsageError(
            f"The source is a {type(source).__name__}, and must be a twincaps.data.DataSource, "
            "which knows its splits and classes. Use Folder(path) or FromDataset(dataset)."
        )
    refuse_unknown_arguments("evaluation", settings, EvaluationSettings)
    settings |= {"ways": ways, "shots": shots}
    defaults = vars(EvaluationSettings())
    chosen = {f"evaluation.{key}" for key, value in settings.items() if value != defaults[key]}
    own = (
        deepcopy(model)
        if isinstance(model, Siamese)
        else load_model(model, trust).to(pick_device())
    )
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(source).__name__).lower()
    suite = Suite(name, source, own.preparation, EvaluationSettings(**settings), Limits(chosen))
    suite.calibrate_if_needed(own)
    return suite.run(own.eval()).rows
