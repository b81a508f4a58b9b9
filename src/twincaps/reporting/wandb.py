"""Weights & Biases. Every run logs under the same keys, so that one panel overlays them all."""

import os
import re
import shutil
import signal
import threading
import uuid
from _thread import interrupt_main
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from twincaps.errors import Stopped, StoppedAlone, TwincapsError, UsageError
from twincaps.files import write_whole
from twincaps.formats.run_folder import MODEL, SWEEP_JOBS, Config
from twincaps.keys import refuse_unknown_arguments
from twincaps.privacy import without_folders
from twincaps.progress import log
from twincaps.reporting.comparison import Comparison
from twincaps.reporting.curves import n_shot_points, n_way_points, named, percent
from twincaps.reporting.grouping import group_runs
from twincaps.reporting.html import as_picture
from twincaps.reporting.runs import Run, Series
from twincaps.reporting.summary import final_metrics
from twincaps.reporting.table import Table

if TYPE_CHECKING:
    from lightning.pytorch.loggers import Logger

ADVICE = "Set WANDB_API_KEY or run `wandb login`"
STEP = "trainer/global_step"
ERROR_ARRAYS = ("pictures", "classes", "lead")


class WandbRun:
    """An open W&B run. wandb is imported only when one is opened."""

    def __init__(self, run: Any) -> None:
        self._run = run
        run.define_metric(STEP)
        run.define_metric("*", step_metric=STEP, step_sync=True)

    def update_config(self, groups: Config) -> None:
        self._run.config.update(groups, allow_val_change=True)

    def lightning_logger(self) -> "Logger":
        from lightning.pytorch.loggers import WandbLogger

        return WandbLogger(experiment=self._run)

    def log_run(self, run: Run) -> None:
        import wandb

        findings = run.findings
        assert findings
        sizes = {key: findings.about[key] for key in ("parameters", "train_seconds")}
        self._run.summary.update(scores := final_metrics(findings) | sizes)
        if (run.folder / MODEL).exists():
            self._log_model(run, scores)
        if not findings.rows:  # a task of one's own meets no trials
            return
        self._log_curves(group_runs([run]))
        columns = [findings.arrays.get(f"errors.{key}", np.empty(0)) for key in ERROR_ARRAYS]
        errors = [
            [*(wandb.Image(as_picture(p)) for p in pictures), *map(str, classes), float(lead)]
            for pictures, classes, lead in zip(*columns, strict=True)
        ]
        names: list[Any] = ["query", "true", "chosen", "true class", "chosen class", "lead"]
        self._run.log({"worst_errors": wandb.Table(names, errors)})

    def _log_model(self, run: Run, scores: dict[str, Any]) -> None:
        import wandb

        name = re.sub(r"[^\w.-]", "_", run.model, flags=re.ASCII)[:100]
        about = {"scores": scores, "config": without_folders(run.config)}
        artifact = wandb.Artifact(name, "model", metadata=about)
        artifact.add_file(str(run.folder / MODEL))
        self._run.log_artifact(artifact, aliases=["latest", f"seed{run.config['seed']}"])

    def log_sweep(self, series: Sequence[Series], table: Table, folder: Path) -> None:
        import wandb

        tables: dict[str, list[Any]] = {
            "table": table.lines,
            "comparison": Comparison.of(series, None).lines,
        }
        logged = {key: wandb.Table(lines[0], lines[1:]) for key, lines in tables.items() if lines}
        figures = {
            f"figures/{p.stem}": wandb.Image(str(p)) for p in sorted(folder.glob("figures/*.png"))
        }
        self._run.log(logged | figures)
        self._log_curves([one for one in series if one.finished])

    def _log_curves(self, series: Sequence[Series]) -> None:
        import wandb

        for key, axis, points_of in (
            ("n_way", "ways", n_way_points),
            ("n_shot", "shots", n_shot_points),
        ):
            rows = [
                [name, x, y / 100]
                for name, one in named(series).items()
                for x, y in zip(points_of(one), percent(points_of(one)).tolist(), strict=True)
            ]
            if len(rows) > len(series):
                data = wandb.Table(["model", axis, "accuracy"], rows)
                self._run.log(
                    {f"curves/{key}": wandb.plot.line(data, axis, "accuracy", "model", key)}
                )


@contextmanager
def job_run(logger: Config, config: Config, folder: Path, model: str) -> Iterator[WandbRun]:
    """A resumed job goes on in the W&B run that it began."""
    # `wandb agent` has made the trial's run already.
    given = logger.get("id") or (_under_agent() and os.environ.get("WANDB_RUN_ID"))
    in_sweep = (folder.parent / SWEEP_JOBS).exists()
    with _opened(
        logger,
        folder,
        given,
        name=folder.name if in_sweep else f"{model}-{folder.name}",
        group=folder.parent.name if in_sweep else None,
        job_type="train" if "model" in config else "evaluate",
        config=config,
    ) as run:
        yield run


def log_sweep(logger: Config, series: Sequence[Series], table: Table, folder: Path) -> None:
    """A sweep has one summary run, however often it runs."""
    earlier = list(folder.glob("wandb/offline-run-*"))
    shared = {k: v for k, v in logger.items() if k not in ("id", "run_name", "job_type", "resume")}
    with _opened(
        shared,
        folder,
        name="summary",
        group=folder.name,
        job_type="summary",
    ) as run:
        run.log_sweep(series, table, folder)
    for outdated in earlier:  # `wandb sync` would upload each
        shutil.rmtree(outdated, ignore_errors=True)


def _under_agent() -> bool:
    return "WANDB_SWEEP_ID" in os.environ


@contextmanager
def _opened(
    logger: Config, folder: Path, own_id: object = None, **defaults: Any
) -> Iterator[WandbRun]:
    """The logger's keys are `wandb.init`'s arguments, but for `name`, which chose the logger."""
    import wandb

    given = {key: value for key, value in logger.items() if key != "name"}
    refuse_unknown_arguments("logger", given, wandb.init, ["run_name", "offline"])
    if given.pop("offline", False):
        given["mode"] = "offline"
    arguments = defaults | {"name" if k == "run_name" else k: v for k, v in given.items()}
    was_stopped = threading.Event()

    def stop() -> None:
        was_stopped.set()
        interrupt_main()

    try:
        arguments["settings"] = {**arguments.get("settings", {}), "stop_fn": stop}
        run = _started({"dir": folder} | arguments, folder / "wandb" / "id.txt", own_id)
    except (TypeError, ValueError) as error:
        raise UsageError(f"The `logger` settings do not work: {error}") from error
    except wandb.errors.Error as error:
        raise TwincapsError(
            f"W&B did not start: {error} {ADVICE}, set WANDB_MODE=offline, or use logger=csv."
        ) from error
    exit_code = 0
    try:
        yield WandbRun(run)
    except BaseException as error:
        exit_code = getattr(error, "exit_code", 1)
        if was_stopped.is_set() and isinstance(error, Stopped):
            raise StoppedAlone(signal.SIGINT) from error
        raise
    finally:
        run.finish(exit_code)


def _started(arguments: Config, file: Path, own_id: object) -> Any:
    """The run whose id the file has, or else a new one."""
    import wandb

    if not (again := file.exists()):
        write_whole(file, str(own_id or uuid.uuid4().hex[:8]))
    identity: Config = {
        "resume": "allow" if again else None,
        **arguments,
        "id": file.read_text("utf-8"),
    }
    if _under_agent():  # it sets these itself, and W&B would warn of ours
        identity |= dict.fromkeys(["id", "project", "entity"])
    try:
        return wandb.init(**identity)
    except wandb.errors.Error as error:
        if not again or "deleted" not in str(error):
            raise
    log.info("Note: the run %s was deleted in W&B, so this goes on in a new one.", identity["id"])
    file.unlink()
    return _started(arguments | {"resume": None}, file, None)
