"""Why a model errs: its failed `within` trials, and the pairs of classes that it confuses most."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from twincaps.reporting.curves import named
from twincaps.reporting.html import as_picture, picture_address
from twincaps.reporting.runs import Series

SHOWN_PAIRS = 8
COLUMNS = ("query", "true_reference", "chosen_reference", "true_class", "chosen_class", "lead")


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
