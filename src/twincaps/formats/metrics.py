"""What an evaluation found, and its two files: metrics.json and trials.npz."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from twincaps.errors import TwincapsError
from twincaps.files import replacing, write_whole
from twincaps.formats.header import check_format
from twincaps.formats.run_folder import METRICS

FORMAT = 1
TRIALS = "trials.npz"
TRIAL_KEYS = ("data", "split", "protocol", "ways", "shots", "views")
QUALIFIERS = ("baseline", "group", "block")
QUARTERS = ("most alike", "alike", "unlike", "most unlike")  # the groups of `styles`
POSES = {  # of `poses.responses` in trials.npz
    "Turned (degrees)": (5, 10, 20, 40),
    "Moved (% of the frame)": (2, 4, 8, 16),
    "Shrunk (%)": (5, 10, 20, 40),
    "Thickened (% of the frame)": (1, 2, 4, 8),
}
UNREADABLE = (OSError, ValueError, KeyError, TypeError, AttributeError, EOFError, BadZipFile)

Row = dict[str, Any]


@dataclass
class Findings:
    """`about` is the top level of metrics.json, `rows` its results, and `arrays` is trials.npz."""

    about: dict[str, Any] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    def select(self, **wanted: object) -> list[Row]:
        """Rows that match. Unless asked otherwise: the model's own, overall, with one view."""
        wanted = dict.fromkeys(QUALIFIERS) | {"data": self.about["data"], "views": 1} | wanted
        return [
            row
            for row in self.rows
            if all(
                key in row if value is ... else row.get(key) == value
                for key, value in wanted.items()
            )
        ]

    def counts(self, row: Row) -> np.ndarray | None:
        """Each class's trials, and its right answers: (2, classes). Earlier releases kept none."""
        return self.arrays.get(counts_key(row))

    @property
    def final_split(self) -> str:
        return "test" if self.select(split="test") else "validation"

    def save(self, folder: Path) -> None:
        with replacing(folder / TRIALS) as partial:
            np.savez_compressed(partial, allow_pickle=False, **self.arrays)
        # Last, because it marks the run as finished.
        content = {"format": FORMAT, **self.about, "results": self.rows}
        write_whole(folder / METRICS, json.dumps(content, indent=1) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "Findings":
        path = folder / METRICS
        try:
            about = json.loads(path.read_bytes())
            check_format(path, about.pop("format", None), FORMAT)
            rows = about.pop("results")
            needed = (*TRIAL_KEYS, "trials", "accuracy", "low", "high")
            missing = {key for row in rows for key in needed if key not in row}
            if missing := missing | {"model", "data", "seed", "parameters"} - set(about):
                raise ValueError(f"it lacks {', '.join(sorted(missing))}")
            if not (path := folder / TRIALS).exists():
                return cls(about, rows)
            with np.load(path, allow_pickle=False) as arrays:
                return cls(about, rows, dict(arrays))
        except UNREADABLE as error:
            raise TwincapsError(
                f"{path} is damaged ({error}). Evaluate the run's model again."
            ) from error


def outcomes_key(row: Row) -> str:
    return ".".join(str(row[key]) for key in (*TRIAL_KEYS, "classifier") if key in row)


def counts_key(row: Row) -> str:
    return f"counts.{outcomes_key(row)}" + (f".{row['group']}" if "group" in row else "")
