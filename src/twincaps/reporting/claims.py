"""Small changes and unlike hands in a report: their figures, and who does better than is due."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from twincaps.evaluation.intervals import Counts
from twincaps.evaluation.sensitivity import Results, excess
from twincaps.formats.metrics import QUARTERS
from twincaps.images.edits import KINDS
from twincaps.reporting.comparison import Comparison, distinct_seeds
from twincaps.reporting.curves import Points, error_bars, heading, named, percent
from twincaps.reporting.mistakes import as_rgb
from twincaps.reporting.runs import Series
from twincaps.reporting.summary import interval_text

HEADER = ["Model", "Baseline", "Protocol", "Lead", "Due", "Beyond that", "95% interval", "Verdict"]
TRIALS = {
    "small changes": ("small_changes", None),
    "the most unlike hands": ("styles", QUARTERS[-1]),
}


def verdict_lines(comparison: Comparison) -> list[list[str]]:
    """A header and a line for each model and claim, in points, or nothing if there are none."""
    lines = []
    for one, baseline in comparison.pairs:
        for name, (protocol, group) in TRIALS.items():
            counts = [
                _counts(x, *own)
                for x in (one, baseline)
                for own in ((protocol, group), ("styles", None))
            ]
            met = [own for own in counts if own]
            if len(met) < 4 or any(
                not np.array_equal(x.trials, y.trials)
                for x, y in zip(met[:2], met[2:], strict=True)
            ):
                continue
            ways = [next(iter(one.by("ways", protocol=x))) for x in (protocol, "styles")]
            if not (found := excess(Results(*met[:2]), Results(*met[2:]), *ways)):
                continue
            shown = ["–", "one seed: no claim"]
            if found.interval:
                low, high = found.interval
                verdict = (
                    "better than"
                    if low > 0
                    else "worse than"
                    if high < 0
                    else "cannot be told from"
                )
                shown = [interval_text(low, high, "+"), f"{verdict} its due"]
            points = (f"{100 * x:+.1f}" for x in (found.lead, found.due, found.lead - found.due))
            lines.append([one.label, baseline.label, name, *points, *shown])
    return [HEADER, *lines] if lines else []


def _counts(one: Series, protocol: str, group: str | None) -> Counts | None:
    """Of the seeds that have both protocols."""
    found = [
        counts
        for each in distinct_seeds(one)
        if each.select(split=one.split, protocol="styles")
        for row in each.select(split=one.split, protocol=protocol, group=group)
        if (counts := each.counts(row)) is not None
    ]
    return Counts(np.array([own[1] for own in found], float), found[0][0]) if found else None


def small_changes(series: Sequence[Series]) -> Figure | None:
    note = "The reference without the edit, with it, and the query"
    figure = _chart(series, "small_changes", "The edit's length, over the symbol's", note, KINDS)
    if figure:
        figure.axes[0].axhline(50, linestyle=":", color="0.35", linewidth=1)
    return figure


def styles(series: Sequence[Series]) -> Figure | None:
    note = "Queries beside their true references"
    return _chart(series, "styles", "The query and its true reference, in quarters", note, ())


def _chart(
    series: Sequence[Series], protocol: str, label: str, note: str, columns: Sequence[str]
) -> Figure | None:
    curves = {
        n: p
        for n, one in named(series).items()
        if (p := one.by("group", protocol=protocol, group=...))
    }
    if not curves:
        return None
    key = f"{protocol}.pictures"
    pictures = next(
        (x.arrays[key] for one in series for x in one.finished if key in x.arrays), None
    )
    figure = Figure(figsize=(7.5, 3.3), layout="constrained")
    axes = figure.add_subplot(1, 1 if pictures is None else 2, 1)
    _lines(axes, curves)
    axes.set(xlabel=label, ylabel="Accuracy (%)")
    if pictures is not None:
        _examples(figure.add_subplot(1, 2, 2), pictures, list(next(iter(curves.values()))), columns)
        figure.axes[1].set_xlabel(note, fontsize="small")
    figure.suptitle(heading(series), fontsize="medium")
    figure.legend(loc="outside lower center", ncols=5)
    return figure


def _lines(axes: Axes, curves: Mapping[str, Points]) -> None:
    for name, points in curves.items():
        errors = error_bars(points)
        axes.errorbar(list(points), percent(points), errors, fmt="o-", markersize=3, label=name)


def _examples(
    axes: Axes, pictures: np.ndarray, rows: Sequence[str], columns: Sequence[str]
) -> None:
    """(rows, columns, pictures of one example, side, side, channels)."""
    margin = ((2, 2), (2, 2), (0, 0))
    blocks = [[np.pad(np.hstack(x), margin, constant_values=200) for x in row] for row in pictures]
    mosaic = np.vstack([np.hstack(row) for row in blocks])
    axes.imshow(as_rgb(mosaic))
    height, width = blocks[0][0].shape[:2]
    axes.set_yticks(height * (np.arange(len(rows)) + 0.5), rows)
    axes.set_xticks(width * (np.arange(len(columns)) + 0.5), columns)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.grid(False)
