"""Each model's difference from a baseline model: comparison.csv, and its table in the report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from twincaps.errors import UsageError
from twincaps.evaluation.intervals import Counts, interval, paired_interval
from twincaps.formats.metrics import Findings, Row
from twincaps.keys import nearest
from twincaps.reporting.runs import Series
from twincaps.reporting.summary import headline_rows, interval_text, protocol_name

USUAL_BASELINE = "koch"
TEXT_COLUMNS = ("Model", "Baseline", "Protocol", "Verdict", "Data", "Also differs in")
Point = tuple[str, int, int]  # a protocol, its ways and its shots
Seeds = list[tuple[Findings, Row]]


class Difference(NamedTuple):
    """A row of comparison.csv. `seeds` is the fewer of the two models'."""

    model: str
    baseline: str
    protocol: str
    ways: int
    shots: int
    seeds: int
    difference: float
    low: float | None
    high: float | None
    data: str
    also_differs_in: str

    @property
    def verdict(self) -> str:
        if self.low is None or self.high is None:
            return "one seed: no claim"
        return "better" if self.low > 0 else "worse" if self.high < 0 else "cannot be told apart"


@dataclass(frozen=True)
class Comparison:
    pairs: list[tuple[Series, Series]]  # each model, and its baseline
    has_several_sets: bool

    @classmethod
    def of(cls, series: Sequence[Series], baseline: str | None = None) -> "Comparison":
        """Each meets a baseline on its own test pictures. With none named, koch or the first."""
        done = [one for one in series if one.finished]
        named = _named(done, baseline) if baseline else []
        if not baseline and not any(one.runs[0].is_trial for one in done):
            named = sorted(done, key=lambda one: one.model != USUAL_BASELINE)
        baselines = {one.source: one for one in reversed(named)}
        others = (one for one in done if baselines.get(one.source, one) is not one)
        return cls(
            [(one, baselines[one.source]) for one in others], len({one.source for one in done}) > 1
        )

    def differences(self, headlines_only: bool = False) -> Iterator[Difference]:
        for one, baseline in self.pairs:
            ours, theirs = _by_point(one), _by_point(baseline)
            own, others = headline_rows(one.finished[0]), ", ".join(one.also_differs_in(baseline))
            headlines = {_point(row) for row in own if row["data"] == one.runs[0].data}
            for point, seeds in ours.items():
                if point in theirs and (point in headlines or not headlines_only):
                    count = min(len(seeds), len(theirs[point]))
                    mean = _accuracies(seeds).mean() - _accuracies(theirs[point]).mean()
                    low, high = _interval(seeds, theirs[point]) if count > 1 else (None, None)
                    yield Difference(
                        one.label,
                        baseline.label,
                        *point,
                        count,
                        float(mean),
                        low,
                        high,
                        one.source,
                        others,
                    )

    @property
    def columns(self) -> list[str]:
        """Of comparison.csv. The last two are there only if they have something to say."""
        is_needed = self.has_several_sets, any(x.also_differs_in(y) for x, y in self.pairs)
        return [*Difference._fields[:-2], *compress(Difference._fields[-2:], is_needed)]

    @property
    def lines(self) -> list[list[str]]:
        """A header and the headline differences, in points, or nothing if there are none."""
        rows = [
            [
                *(each.model, each.baseline, protocol_name(each._asdict() | {"views": 1})),
                f"{100 * each.difference:+.1f}",
                "–"
                if each.low is None or each.high is None
                else interval_text(each.low, each.high, "+"),
                *(each.verdict, each.data, each.also_differs_in),
            ]
            for each in self.differences(headlines_only=True)
        ]
        header = [*TEXT_COLUMNS[:3], "Difference", "95% interval", *TEXT_COLUMNS[3:]]
        shown = [True] * 6 + [name in self.columns for name in Difference._fields[-2:]]
        return [list(compress(line, shown)) for line in (header, *rows)] if rows else []


def _named(series: Sequence[Series], name: str) -> list[Series]:
    found = [one for one in series if one.label == name]
    found = found or [one for one in series if one.model == name]
    if not found:
        near = f" The nearest is {nearest(name, [one.label for one in series])}." if series else ""
        raise UsageError(
            f"No finished run has the model {name}, so it cannot be the baseline.{near}"
        )
    if len({one.source for one in found}) < len(found):
        rows = "; ".join(one.label for one in found)
        raise UsageError(f"Several rows have the model {name}. Give --baseline one of: {rows}")
    return found


def _point(row: Row) -> Point:
    classifier = f"/{row['classifier']}" if "classifier" in row else ""
    return row["protocol"] + classifier, row["ways"], row["shots"]


def distinct_seeds(one: Series) -> list[Findings]:
    """A run that is there twice, copied or evaluated again, is still one seed."""
    return list({repr([each.about["seed"], each.rows]): each for each in one.finished}.values())


def _by_point(one: Series) -> dict[Point, Seeds]:
    points: dict[Point, Seeds] = {}
    for findings in distinct_seeds(one):
        for row in findings.select(split=one.split):
            # The false accepts of `open_set` differ too, and all of `styles` is `within`.
            if row["ways"] > 1 and row["protocol"] not in ("open_set", "styles"):
                points.setdefault(_point(row), []).append((findings, row))
    return points


def _accuracies(seeds: Seeds) -> np.ndarray:
    return np.array([row["accuracy"] for _, row in seeds])


def _interval(ours: Seeds, theirs: Seeds) -> tuple[float, float]:
    everyone = ours + theirs
    counts = [own for each, row in everyone if (own := each.counts(row)) is not None]
    met = {own[0].tobytes() for own in counts}
    classes = {each.about.get("classes") for each, _ in everyone}
    if len(counts) == len(everyone) and len(met) == len(classes) == 1:
        trials, right = counts[0][0], np.array([own[1] for own in counts], float)
        return paired_interval(*(Counts(own, trials) for own in np.split(right, [len(ours)])))
    # The classes cannot be paired, so each model's own interval counts in full.
    errors = [
        np.mean([row["high"] - row["low"] for _, row in own]) / 3.92 for own in (ours, theirs)
    ]
    return interval(_accuracies(ours), _accuracies(theirs), float(np.square(errors).sum()))
