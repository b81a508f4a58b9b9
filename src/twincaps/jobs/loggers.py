"""The `logger` group: where metrics go, beside the metrics.csv that every run has."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from twincaps.errors import UsageError
from twincaps.formats.run_folder import Config
from twincaps.jobs.assembly import instance
from twincaps.keys import refuse_unknown
from twincaps.reporting.dashboard import Dashboard, job_dashboard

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


def tracking(config: Config, folder: Path, model: str) -> AbstractContextManager[Dashboard | None]:
    settings = wandb_settings(config)
    return job_dashboard(settings, config, folder, model) if settings else nullcontext()


def other_loggers(config: Config, folder: Path) -> list["Logger"]:
    """All but W&B, which is opened once for the whole job."""
    loggers = []
    for group, own in chosen(config["logger"]).items():
        arguments = {k: v for k, v in own.items() if k != "name" or v not in KINDS}
        if _is(own, "tensorboard"):
            refuse_unknown(group, arguments, TENSORBOARD_KEYS)
            arguments = TENSORBOARD | {"save_dir": str(folder)} | arguments
        if not _is(own, "wandb"):
            loggers.append(instance(arguments, group))
    return loggers


def _is(settings: Config, kind: str) -> bool:
    return "_target_" not in settings and settings["name"] == kind
