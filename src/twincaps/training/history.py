"""metrics.csv. Lightning's CSV logger deletes the file that a resumed run left."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities import rank_zero_only

from twincaps.files import write_whole

FLUSH_EVERY_STEPS = 50


class History(Logger):
    name, version = "history", 0

    def __init__(self, path: Path, first_step: int) -> None:
        super().__init__()
        self.path, self._flushed_at = path, first_step
        self.rows: list[Mapping[str, Any]] = []
        if path.exists():
            with path.open(newline="", encoding="utf-8") as file:
                self.rows = [row for row in csv.DictReader(file) if int(row["step"]) <= first_step]

    @property
    def save_dir(self) -> str:
        """Where Lightning puts a profiler's file."""
        return str(self.path.parent)

    def log_hyperparams(self, *args: Any, **kwargs: Any) -> None:
        """The run's config.yaml has them."""

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        done = (step or 0) + 1  # Lightning numbers steps from 0
        self.rows.append({"step": done} | {k: v for k, v in metrics.items() if k != "epoch"})
        if done >= self._flushed_at + FLUSH_EVERY_STEPS:
            self._flushed_at = done
            self.finalize("running")

    @rank_zero_only
    def finalize(self, status: str) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(
            text, list(dict.fromkeys(["step", *(k for r in self.rows for k in r)]))
        )
        writer.writeheader()
        writer.writerows(self.rows)
        write_whole(self.path, text.getvalue())
