"""Weights & Biases. Every run logs under the same keys, so that one panel overlays them all."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from twincaps.errors import TwincapsError
from twincaps.files import write_whole
from twincaps.formats.run_folder import MODEL, SWEEP_JOBS, Config
from twincaps.reporting.curves import n_shot_points, n_way_points, percent
from twincaps.reporting.html import as_picture
from twincaps.reporting.runs import Run, Series, group_runs
from twincaps.reporting.summary import headline_rows
from twincaps.reporting.table import Table

if TYPE_CHECKING:
    from lightning.pytorch.loggers import Logger

ERROR_ARRAYS = ("pictures", "classes", "lead")


class Dashboard:
    """An open W&B run. wandb is imported only when one is opened."""

    def __init__(self, run: Any) -> None:
        self._run = run

    def lightning_logger(self) -> "Logger":
        from lightning.pytorch.loggers import WandbLogger

        return WandbLogger(experiment=self._run)

    def log_run(self, run: Run) -> None:
        import wandb

        findings = run.findings
        assert findings
        for row in headline_rows(findings):
            section = row["split"] if row["data"] == run.data else row["data"]
            key = row["protocol"] + (f"_{row['ways']}" if row["protocol"] == "open_set" else "")
            key += f"_{row['views']}_views" if row["views"] > 1 else ""
            self._run.summary[f"final/{section}/{key}"] = row["accuracy"]
        self._run.summary.update(
            {key: findings.about[key] for key in ("parameters", "train_seconds")}
        )
        self._log_curves(group_runs([run]))
        columns = [findings.arrays.get(f"errors.{key}", np.empty(0)) for key in ERROR_ARRAYS]
        errors = [
            [*(wandb.Image(as_picture(p)) for p in pictures), *map(str, classes), float(lead)]
            for pictures, classes, lead in zip(*columns, strict=True)
        ]
        names: list[Any] = ["query", "true", "chosen", "true class", "chosen class", "lead"]
        self._run.log({"worst_errors": wandb.Table(names, errors)})
        if (run.folder / MODEL).exists():
            self._run.log_artifact(run.folder / MODEL, name=f"model-{self._run.id}", type="model")

    def log_sweep(self, series: Sequence[Series], table: Table, folder: Path) -> None:
        import wandb

        header: list[Any] = table.columns
        figures = {
            f"figures/{p.stem}": wandb.Image(str(p)) for p in sorted(folder.glob("figures/*.png"))
        }
        self._run.log({"table": wandb.Table(header, table.lines[1:]), **figures})
        self._log_curves([one for one in series if one.finished])

    def _log_curves(self, series: Sequence[Series]) -> None:
        import wandb

        for key, axis, points_of in (
            ("n_way", "ways", n_way_points),
            ("n_shot", "shots", n_shot_points),
        ):
            rows = [
                [one.label, x, y / 100]
                for one in series
                for x, y in zip(points_of(one), percent(points_of(one)).tolist(), strict=True)
            ]
            if len(rows) > len(series):
                data = wandb.Table(["model", axis, "accuracy"], rows)
                self._run.log(
                    {f"curves/{key}": wandb.plot.line(data, axis, "accuracy", "model", key)}
                )


@contextmanager
def job_dashboard(config: Config, folder: Path, model: str) -> Iterator[Dashboard]:
    """A resumed job goes on in the W&B run that it began."""
    identity = folder / "wandb" / "id.txt"
    again = identity.exists()
    if not again:
        write_whole(identity, uuid.uuid4().hex[:8])
    in_sweep = (folder.parent / SWEEP_JOBS).exists()
    with _opened(
        config["logger"],
        dir=folder,
        id=identity.read_text(),
        resume="allow" if again else None,
        name=folder.name if in_sweep else f"{model}-{folder.name}",
        group=folder.parent.name if in_sweep else None,
        job_type="train" if "model" in config else "evaluate",
        config=config,
    ) as dashboard:
        yield dashboard


def log_sweep(logger: Config, series: Sequence[Series], table: Table, folder: Path) -> None:
    with _opened(
        logger, dir=folder, name="summary", group=folder.name, job_type="summary"
    ) as dashboard:
        dashboard.log_sweep(series, table, folder)


@contextmanager
def _opened(logger: Config, **arguments: Any) -> Iterator[Dashboard]:
    import wandb

    try:
        run = wandb.init(project=logger["project"], entity=logger["entity"], **arguments)
    except wandb.errors.Error as error:
        raise TwincapsError(
            f"W&B did not start: {error} Set WANDB_API_KEY or run `wandb login`, "
            "set WANDB_MODE=offline, or use logger=csv."
        ) from error
    exit_code = 0
    try:
        yield Dashboard(run)
    except BaseException as error:
        exit_code = getattr(error, "exit_code", 1)
        raise
    finally:
        run.finish(exit_code)
