"""results.csv: every row of every job, with enough beside it to stand in for the jobs' folders."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from twincaps.data.spreadsheet import as_typed
from twincaps.errors import TwincapsError
from twincaps.formats.metrics import QUALIFIERS, TRIAL_KEYS, Findings, Row, counts_key

NEEDED = ("model", "seed", *TRIAL_KEYS, "trials", "accuracy", "low", "high")
COUNTS = ("class_trials", "class_right")
TEXTS = (
    *QUALIFIERS,
    *("data", "split", "protocol", "scope", "classifier"),
    *("hardware", "precision", "classes"),
)
# Of the whole job, so only its first row has them.
ABOUT = ("parameters", "train_seconds", "hardware", "precision", "classes", "synthetic")
NAMES = ("pictures", "data_set", "code")
RECIPE = ("preparation", "augmentation", "couples", "loss", "init")


def result_records(
    label: str, findings: Findings, counted: Sequence[Row], described: Mapping[str, str]
) -> Iterator[Row]:
    """The rows in `counted` get their counts for each class, as numbers parted by spaces.

    `described` has the job's recipe, its code, and the name of its data set.
    """
    about = findings.about
    for place, row in enumerate(findings.rows):
        record = {"model": label, "seed": about["seed"]}
        record |= {key: value for key, value in row.items() if key != "reliability"}
        record["images_seen"] = about.get("images_seen")
        if not place:
            record |= {key: about.get(key) for key in ABOUT}
            record |= {"own_data": about["data"], "asked_ways": about.get("ways")}
            record |= {key: described.get(key, about.get(key)) for key in NAMES}
            record |= {key: described.get(key) for key in RECIPE}
        if row in counted and (counts := findings.counts(row)) is not None:
            lists = (" ".join(f"{count:.7g}" for count in own) for own in counts)
            record |= dict(zip(COUNTS, lists, strict=True))
        yield record


def read_results(path: Path) -> list[Findings]:
    """One for each job. It has no pictures."""
    jobs: list[Findings] = []
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            reader = csv.DictReader(file)
            if missing := [key for key in NEEDED if key not in (reader.fieldnames or [])]:
                raise ValueError(f"it has no column {missing[0]}")
            for cells in reader:
                _add(jobs, {key: as_typed(cell) for key, cell in cells.items() if cell})
    except (OSError, ValueError, KeyError, TypeError, csv.Error) as error:
        raise TwincapsError(
            f"{path} is not a report's results.csv, as twincaps wrote it ({error})."
        ) from error
    return jobs


def _add(jobs: list[Findings], cells: dict[str, str]) -> None:
    model, counts = cells.pop("model"), [cells.pop(key, "").split() for key in COUNTS]
    own_data = cells.pop("own_data", "")
    names, recipe = ({k: cells.pop(k) for k in keys if k in cells} for keys in (NAMES, RECIPE))
    row = {key: cell if key in TEXTS else _value(cell) for key, cell in cells.items()}
    about = {key: row.pop(key) for key in (*ABOUT, "images_seen") if key in row}
    about |= {"ways": row.pop("asked_ways")} if "asked_ways" in row else {}
    about |= {"model": model, "seed": row.pop("seed", None), "data": own_data or row["data"]}
    if own_data or not jobs or any(jobs[-1].about[k] != about[k] for k in ("model", "seed")):
        jobs.append(Findings(about | names | {"recipe": recipe}))
    if missing := [key for key in NEEDED[2:] if key not in row]:
        raise ValueError(f"a row of {model} has no {missing[0]}")
    jobs[-1].rows.append(row)
    if counts[0]:
        jobs[-1].arrays[counts_key(row)] = np.array(counts, np.float32)


def _value(cell: str) -> Any:
    if cell in ("True", "False"):
        return cell == "True"
    return int(cell) if cell.isdecimal() else float(cell)
