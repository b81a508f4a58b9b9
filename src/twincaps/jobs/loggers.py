"""The `logger` group: where metrics go, beside the metrics.csv that every run has."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from twincaps.errors import Stopped, UsageError
from twincaps.formats.run_folder import UNLOGGED, Config
from twincaps.jobs.instantiate import instantiate
from twincaps.keys import refuse_unknown
from twincaps.progress import log
from twincaps.reporting.runs import Run
from twincaps.reporting.summary import final_metrics
from twincaps.reporting.wandb import WandbRun, job_run

if TYPE_CHECKING:
    from lightning.pytorch.loggers import Logger

KINDS = ("csv", "many", "tensorboard", "wandb")
# The logger's own, and those that it hands on to its SummaryWriter.
TENSORBOARD_KEYS = (
    *("save_dir", "version", "log_graph", "default_hp_metric", "prefix", "sub_dir"),
    *("comment", "purge_step", "max_queue", "flush_secs", "filename_suffix"),
)
TENSORBOARD = {
    "_target_": "lightning.pytorch.loggers.TensorBoardLogger",
    "name": "tensorboard",
    "version": "",  # so that a resumed run goes on in the same folder
    "default_hp_metric": False,
}


def chosen(settings: Config, group: str = "logger") -> dict[str, Config]:
    """Each logger's settings, by its key. `many` holds others."""
    if "_target_" in settings:
        return {group: settings}
    kind, others = settings.get("name"), {k: v for k, v in settings.items() if k != "name"}
    if kind in ("wandb", "tensorboard"):
        return {group: settings}
    if kind not in ("csv", "many"):
        raise UsageError(
            f"{group}.name is {kind}. Use csv, wandb, tensorboard or many, or give a `_target_`. "
            f"A W&B run's own name is {group}.run_name."
        )
    found: dict[str, Config] = {}
    for key, own in others.items():
        if isinstance(own, dict):
            found |= chosen(own, f"{group}.{key}")
        elif own is not None:
            where = f"{group}.wandb.{key}" if kind == "many" else f"{group}.{key} with logger=wandb"
            refuse_unknown(group, [key], [], [where])
    return found


def wandb_settings(config: Config) -> Config | None:
    each = chosen(config["logger"]).values() if "logger" in config else []
    return next((own for own in each if _is(own, "wandb")), None)


@dataclass(frozen=True)
class Loggers:
    """W&B is opened once for the whole job, and only by its first process."""

    folder: Path
    wandb: WandbRun | None
    others: list["Logger"]

    def for_lightning(self, as_used: Config) -> list["Logger"]:
        if not self.wandb:
            return self.others
        self.wandb.update_config(as_used)
        return [self.wandb.lightning_logger(), *self.others]

    def mark_unlogged(self) -> None:
        """If a logger fails after the run has finished, a rerun finds this mark."""
        if self.wandb or self.others:
            (self.folder / UNLOGGED).touch()

    def log_results(self, run: Run) -> None:
        failed = False
        works: list[Callable[[Run], None]] = [partial(_log_final, own) for own in self.others]
        for work in [self.wandb.log_run, *works] if self.wandb else works:
            try:
                work(run)
            except Stopped:
                raise
            except Exception as error:
                failed = True
                said = "A logger failed: %s\nThe results are safe in %s. %s"
                remedy = "To log them, resume the run, or run its sweep or evaluation again."
                log.warning(said, error, self.folder, remedy)
        if not failed:
            (self.folder / UNLOGGED).unlink(missing_ok=True)


@contextmanager
def opened_loggers(
    config: Config, folder: Path, name: str, leads: bool = True
) -> Iterator[Loggers]:
    others, settings = _other_loggers(config, folder), wandb_settings(config)
    with job_run(settings, config, folder, name) if settings and leads else nullcontext() as run:
        yield Loggers(folder, run, others)


def _log_final(logger: "Logger", run: Run) -> None:
    assert run.findings
    final = {k: v for k, v in final_metrics(run.findings).items() if k.startswith("final/")}
    logger.log_metrics(final, run.findings.about.get("steps", 0))
    logger.finalize("success")


def _other_loggers(config: Config, folder: Path) -> list["Logger"]:
    loggers = []
    for group, own in chosen(config["logger"]).items():
        arguments = {k: v for k, v in own.items() if k != "name" or v not in KINDS}
        if _is(own, "tensorboard"):
            refuse_unknown(group, arguments, TENSORBOARD_KEYS)
            arguments = TENSORBOARD | {"save_dir": str(folder)} | arguments
        if not _is(own, "wandb"):
            loggers.append(instantiate(arguments, group))
    return loggers


def _is(settings: Config, kind: str) -> bool:
    return "_target_" not in settings and settings["name"] == kind
