"""Why a model errs: its failed trials, the classes that it confuses, and pictures of those."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from twincaps.formats.metrics import Findings
from twincaps.reporting.curves import named
from twincaps.reporting.html import as_picture, picture_address
from twincaps.reporting.runs import Series

SHOWN_PAIRS = 8
COLUMNS = ("query", "true_reference", "chosen_reference", "true_class", "chosen_class", "lead")


TRIALS_EACH_WAY = 3
CHAPTER_PAIR = ("deepcaps2", "koch")
RIGHT, WRONG = "#009E73", "#D55E00"


def failed_trials(series: Sequence[Series]) -> list[dict[str, Any]]:
    """The worst first. `lead` is how far the chosen reference scored above the true one."""
    return [
        {"model": name, "seed": findings.about["seed"], "split": split}
        | dict(zip(COLUMNS, (*files, *classes, lead), strict=True))
        for name, one in named(series).items()
        for findings in one.finished
        if "failed.files" in findings.arrays and (split := findings.final_split)
        for files, classes, lead in zip(
            *(findings.arrays[f"failed.{key}"].tolist() for key in ("files", "classes", "lead")),
            strict=True,
        )
    ]


def confusions(one: Series) -> list[dict[str, Any]]:
    """Counted both ways and over all seeds. Each pair comes with the pictures of one trial."""
    kept = [each.arrays for each in one.finished if "failed.classes" in each.arrays]
    counts = Counter(frozenset(pair) for own in kept for pair in own["failed.classes"].tolist())
    examples = {
        frozenset(pair): (pair, pictures)
        for own in kept
        for pair, pictures in zip(
            own["confused.classes"].tolist(), own["confused.pictures"], strict=True
        )
    }
    return [
        {
            "classes": examples[pair][0],
            "pictures": [picture_address(as_picture(each)) for each in examples[pair][1]],
            "count": counts[pair],
        }
        for pair in sorted(examples, key=counts.__getitem__, reverse=True)[:SHOWN_PAIRS]
    ]


@dataclass(frozen=True)
class Disagreement:
    first: Series
    second: Series

    @classmethod
    def of(cls, series: Sequence[Series]) -> "Disagreement | None":
        """The chapter's two models, or else the best two, among those that met the same trials."""
        pictured = [
            one for one in series if all("gallery.outcomes" in f.arrays for f in one.finished)
        ]
        pictured.sort(key=lambda one: (one.model not in CHAPTER_PAIR, -_outcomes(one).mean()))
        for place, first in enumerate(pictured):
            for second in pictured[place + 1 :]:
                if _trials(first) == _trials(second):
                    return cls(first, second)
        return None

    def figure(self) -> Figure:
        pictures = self.first.finished[0].arrays["gallery.pictures"]
        columns = pictures.shape[1]
        figure = Figure(figsize=(7.5, 3.9), layout="constrained")
        pairs = (self.first, self.second), (self.second, self.first)
        for axes, (winner, loser) in zip(figure.subplots(2), pairs, strict=True):
            won, lost = (one.finished[0].arrays["gallery.choices"] for one in (winner, loser))
            trials = np.flatnonzero((won == 0) & (lost != 0))[:TRIALS_EACH_WAY]
            note = "" if len(trials) else f": in none of the first {len(won)} trials"
            title = f"{winner.label} is right and {loser.label} is wrong{note}"
            axes.set_title(title, fontsize="small", wrap=True)
            for row, trial in enumerate(trials):
                # The true reference is stored first. Roll it to a place of its own.
                places = [0, *(1.6 + (np.arange(columns - 1) + trial) % (columns - 1))]
                for place, picture in zip(places, pictures[trial], strict=True):
                    axes.imshow(as_rgb(picture), extent=(place, place + 0.92, row + 0.92, row))
                for place, colour in (
                    (0, "0.3"),
                    (places[1], RIGHT),
                    (places[1 + lost[trial]], WRONG),
                ):
                    axes.add_patch(
                        Rectangle((place, row), 0.92, 0.92, fill=False, color=colour, linewidth=1.5)
                    )
            axes.set(xlim=(-0.1, columns + 0.7), ylim=(TRIALS_EACH_WAY, -0.1), aspect="equal")
            axes.axis("off")
        keys = {
            "query": "0.3",
            "the true reference, chosen by one": RIGHT,
            "the other's choice": WRONG,
        }
        handles = [Patch(fill=False, edgecolor=colour, label=name) for name, colour in keys.items()]
        figure.legend(handles=handles, loc="outside lower center", ncols=3)
        figure.suptitle(f"{self.first.source}, the first seed of each", fontsize="small")
        return figure


def worst_errors(findings: Findings) -> Figure | None:
    errors = findings.arrays.get("errors.pictures", np.empty(0))
    if not len(errors):
        return None
    figure = Figure(figsize=(7.5, 2), layout="constrained")
    axes = figure.subplots()
    axes.imshow(
        as_rgb(np.hstack([np.vstack(three) for three in errors])), extent=(0, len(errors), 3, 0)
    )
    axes.set(xticks=[], yticks=[0.5, 1.5, 2.5], yticklabels=["query", "true", "chosen"])
    axes.grid(False)
    return figure


def as_rgb(picture: np.ndarray) -> np.ndarray:
    return np.broadcast_to(picture, (*picture.shape[:2], 3))


def _outcomes(one: Series) -> np.ndarray:
    """Each trial's mean over the seeds."""
    return np.mean([findings.arrays["gallery.outcomes"] for findings in one.finished], axis=0)


def _trials(one: Series) -> tuple[object, ...]:
    arrays = one.finished[0].arrays
    return one.source, arrays["gallery.pictures"].shape[:2], arrays["gallery.queries"].tobytes()
