"""Charts of results. Each function returns None if the runs have nothing for it."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import wrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from twincaps.formats.metrics import Row
from twincaps.reporting import published
from twincaps.reporting.runs import Series, title_of

Points = Mapping[Any, list[Row]]


def n_way_points(one: Series, **wanted: object) -> Points:
    return one.by("ways", protocol="between", shots=1, **wanted)


def n_shot_points(one: Series, **wanted: Any) -> Points:
    return one.by("shots", **{"protocol": "between", "ways": one.ways} | wanted)


def percent(points: Points, key: str = "accuracy") -> np.ndarray:
    """The mean over seeds at each point."""
    return np.array([100 * np.mean([row[key] for row in rows]) for rows in points.values()])


def error_bars(points: Points) -> np.ndarray:
    return np.asarray(np.abs([percent(points, end) - percent(points) for end in ("low", "high")]))


def n_way(series: Sequence[Series]) -> Figure | None:
    curves = {name: points for name, one in named(series).items() if (points := n_way_points(one))}
    if not curves:
        return None
    figure, axes = _chart(series, "Ways (one shot, classes from any alphabet)")
    _bands(axes, curves)
    for source, one in {one.source: one for one in series}.items():
        if pixels := n_way_points(one, baseline="pixels"):
            label = "nearest neighbour" + f" ({source})" * _mixed(series)
            axes.plot(list(pixels), percent(pixels), "--", color="0.35", linewidth=1, label=label)
    ways = np.arange(1, max(max(points) for points in curves.values()) + 1)
    axes.plot(ways, 100 / ways, ":", color="0.35", linewidth=1, label="chance")
    _published(axes, series, published.N_WAY)
    axes.set_ylim(0, 101)
    return _with_legend(figure)


def n_shot(series: Sequence[Series]) -> Figure | None:
    curves = {f"{name}, {one.ways} ways": n_shot_points(one) for name, one in named(series).items()}
    return _shots_chart(series, curves, "Shots", published.N_SHOT)


def mnist(series: Sequence[Series]) -> Figure | None:
    transferred = {name: one for name, one in named(series).items() if one.runs[0].data != "mnist"}
    curves = {name: n_shot_points(one, data="mnist", ways=10) for name, one in transferred.items()}
    figure = _shots_chart(series, curves, "Shots", published.MNIST)
    if figure:
        figure.axes[0].set_title(
            f"{title_of(series)}\nMNIST, with no retraining".strip(), fontsize="medium"
        )
    return figure


def alphabets(series: Sequence[Series]) -> Figure | None:
    found = {
        n: p
        for n, one in named(series).items()
        if (p := one.by("group", protocol="within", group=...))
    }
    if not found:
        return None
    means = {
        group: value for p in found.values() for group, value in zip(p, percent(p), strict=True)
    }
    order = sorted(means, key=means.__getitem__)[:40]  # the hardest, if there are many
    figure, axes = _chart(
        series, "Accuracy within the alphabet (%)", height=1.6 + 0.22 * len(order)
    )
    for place, (name, points) in enumerate(found.items()):
        points = {group: points[group] for group in order if group in points}
        rows = np.array([order.index(group) for group in points]) + 0.6 * (
            (place + 0.5) / len(found) - 0.5
        )
        errors = error_bars(points)
        axes.errorbar(
            percent(points), rows, xerr=errors, fmt="o", markersize=3, linewidth=0.7, label=name
        )
    axes.set(yticks=range(len(order)), yticklabels=order, ylabel="")
    return _with_legend(figure)


def blocks(series: Sequence[Series]) -> Figure | None:
    found = {name: p for name, one in named(series).items() if (p := one.by("block", block=...))}
    if not found:
        return None
    figure = Figure(figsize=(7.5, 3), layout="constrained")
    shares, accuracy = figure.subplots(1, 2)
    for place, (name, points) in enumerate(found.items()):
        width, places = 0.7 / len(found), np.arange(len(points))
        shares.bar(places + width * (place + 0.5) - 0.35, percent(points, "share"), width)
        errors = error_bars(points)
        accuracy.errorbar(places, percent(points), errors, fmt="o-", markersize=4, label=name)
    names = max(found.values(), key=len)
    for axes, label in (
        (shares, "Share of the output (%)"),
        (accuracy, "Accuracy up to this block (%)"),
    ):
        axes.set(xticks=range(len(names)), xticklabels=list(names), ylabel=label)
    figure.suptitle(heading(series), fontsize="medium")
    return _with_legend(figure)


def reliability(series: Sequence[Series]) -> Figure | None:
    found = {
        name: rows
        for name, one in named(series).items()
        for rows in one.by("protocol", protocol="verification").values()
    }
    found = {
        name: rows[0]["reliability"] for name, rows in found.items() if "reliability" in rows[0]
    }
    if not found:
        return None
    figure, axes = _chart(series, "Probability given to a couple (%)")
    axes.plot([0, 100], [0, 100], ":", color="0.35", linewidth=1, label="perfectly calibrated")
    for name, bins in found.items():
        said, seen = ([100 * each[key] for each in bins] for key in ("probability", "similar"))
        axes.plot(said, seen, "o-", markersize=3, label=name)
    axes.set_ylabel("Couples that are similar (%)")
    return _with_legend(figure)


def search(series: Sequence[Series]) -> Figure | None:
    trials = [f for one in series if one.runs[0].is_trial for f in one.finished]
    if not trials:
        return None
    scores, numbers = [100 * f.about["validation_score"] for f in trials], range(1, len(trials) + 1)
    figure, axes = _chart(series, "Finished trial")
    axes.plot(numbers, scores, "o", label="validation score")
    axes.step(numbers, np.maximum.accumulate(scores), where="post", label="best so far")
    return _with_legend(figure)


CHARTS = (n_way, n_shot, alphabets, mnist, blocks, reliability)


def training(history: Path, monitor: str) -> Figure | None:
    if not history.exists():
        return None
    with history.open(newline="", encoding="utf-8") as file:
        if not (rows := list(csv.DictReader(file))):
            return None
    figure = Figure(figsize=(7.5, 2.8), layout="constrained")
    for axes, key in zip(figure.subplots(1, 2), ("train/loss", monitor), strict=True):
        logged = [row for row in rows if row.get(key)]
        axes.plot(
            [int(r["step"]) for r in logged], [float(r[key]) for r in logged], ".-", markersize=3
        )
        axes.set(xlabel="Step", ylabel=key)
    return figure


def _shots_chart(
    series: Sequence[Series],
    curves: Mapping[str, Points],
    label: str,
    figures: Mapping[str, Mapping[int, float]],
) -> Figure | None:
    curves = {name: points for name, points in curves.items() if len(points) > 1}
    if not curves:
        return None
    figure, axes = _chart(series, label)
    _bands(axes, curves)
    _published(axes, series, figures)
    return _with_legend(figure)


def _chart(series: Sequence[Series], label: str, height: float = 4.0) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7.5, height), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=label, ylabel="Accuracy (%)")
    axes.set_title(heading(series), fontsize="medium")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    return figure, axes


def _bands(axes: Axes, curves: Mapping[str, Points]) -> None:
    for name, points in curves.items():
        (line,) = axes.plot(list(points), percent(points), label=name)
        low, high = percent(points, "low"), percent(points, "high")
        axes.fill_between(list(points), low, high, color=line.get_color(), alpha=0.18, linewidth=0)


def _published(
    axes: Axes, series: Sequence[Series], figures: Mapping[str, Mapping[int, float]]
) -> None:
    if any(one.has_published_figures for one in series):
        for marker, (name, points) in zip("s^", figures.items(), strict=False):
            axes.plot(
                list(points),
                list(points.values()),
                marker,
                color="k",
                fillstyle="none",
                label=f"published: {name}",
            )


def _with_legend(figure: Figure) -> Figure:
    figure.legend(loc="outside right center")
    return figure


def named(series: Sequence[Series]) -> dict[str, Series]:
    return {one.label + f" on {one.source}" * _mixed(series): one for one in series}


def _mixed(series: Sequence[Series]) -> bool:
    return len({one.source for one in series}) > 1


def heading(series: Sequence[Series]) -> str:
    """A figure travels without its report, so it says what it is of."""
    sources = "; ".join(dict.fromkeys(one.source for one in series))
    return "\n".join(line for text in (title_of(series), sources) for line in wrap(text, 70))
