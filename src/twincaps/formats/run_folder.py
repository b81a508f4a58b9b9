"""The files that say what a run is, and how far it got."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import yaml

from twincaps.errors import TwincapsError
from twincaps.files import write_whole
from twincaps.formats.header import stored_architecture
from twincaps.formats.output_record import Provenance, contents
from twincaps.formats.shipped import SHIPPED, model_path

Config = dict[str, Any]

CONFIG = "config.yaml"
MODEL = "model.safetensors"
METRICS = "metrics.json"  # written last: a run that has it is finished
BEST, LAST = Path("checkpoints/best.ckpt"), Path("checkpoints/last.ckpt")
SPLIT = "split.json"
UNLOGGED = ".unlogged"
FIRST_SHIPPED = "pretrained_v1"  # what a stored config calls the first release's `pretrained`
FAILURE = "error.txt"
SWEEP_JOBS = "jobs.txt"  # in a sweep's folder, the names of its jobs
REPORT_FILES = ("report.html", "failed_trials.csv", "figures/*.png", "figures/*.pdf")
RUN_FILES = (CONFIG, METRICS, "trials.npz", "metrics.csv", SPLIT, FAILURE, *REPORT_FILES)
SWEEP_FILES = ("table.md", "table.csv", "table.tex", "results.csv", "comparison.csv", *REPORT_FILES)


# The task of a config that names none, as those before 0.3 do.
TWIN_TASK = {
    "_target_": "twincaps.jobs.twin_task.TwinTask",
    "module": {"_target_": "twincaps.training.SiameseModule"},
    "datamodule": {"_target_": "twincaps.training.CouplesDataModule"},
    "monitor": "validation/accuracy",
    "mode": "max",
}
# The keys of `data.augmentation` that only one kind of picture has a use for.
FOR_PHOTOS = ("lighting",)
FOR_DRAWINGS = (
    *("turns", "splice", "thicken", "elongate", "fragments", "neighbours"),
    *("dots", "rough", "coarse"),
)


def files_among(patterns: Iterable[str], folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for each in patterns for path in folder.glob(each)]


def run_marks(folder: Path) -> list[Path]:
    """Each config.yaml and metrics.json of a run below this folder."""
    marks = sorted([*folder.rglob(METRICS), *folder.rglob(CONFIG)])
    return [x for x in marks if not {"wandb", ".hydra"} & set(x.relative_to(folder).parts)]


def note_job(sweep: Path, job: Path) -> None:
    """A report keeps the jobs in this order."""
    with (sweep / SWEEP_JOBS).open("a", encoding="utf-8") as jobs:
        jobs.write(f"{job.resolve().relative_to(sweep.resolve())}\n")


def report_source(folders: Sequence[Path]) -> Provenance:
    """A results.csv may stand among the folders."""
    marks = (mark for each in folders for mark in (run_marks(each) if each.is_dir() else [each]))
    return Provenance("report", folders, members=contents(marks))


def write_config(folder: Path, config: Config) -> None:
    write_whole(folder / CONFIG, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))


def read_config(folder: Path) -> Config:
    """In today's shape, whichever release wrote it."""
    try:
        config: Config = yaml.safe_load((folder / CONFIG).read_bytes())
        config["data"]["name"]
    except (OSError, yaml.YAMLError, TypeError, KeyError) as error:
        raise TwincapsError(
            f"{folder} has no readable {CONFIG}. Give the folder of one run; "
            "to go on with a sweep, run it again with the same hydra.sweep.dir."
        ) from error
    if config.get("release") in (None, "0.2.0"):  # the first two releases recorded none
        _migrate(config)
    if has_twin(config):
        config.setdefault("task", deepcopy(TWIN_TASK))
    if config.get("init") == FIRST_SHIPPED and (folder / LAST).exists():
        # Its network is that of today's shipped model, and the checkpoint has the weights.
        config |= {"init": SHIPPED, "lost_init": FIRST_SHIPPED}
        config["data"]["preparation_version"] = 1
        config["model"]["name"] = stored_architecture(model_path(SHIPPED))["name"]
    return config


def _migrate(config: Config) -> None:
    """Give it what its release did for each key that it lacked or ignored."""
    if "more_ways" not in config.get("evaluation", {}):  # it ran as in the first release
        config["evaluation"] = config.get("evaluation", {}) | {"more_ways": []}
        logger = config.get("logger", {"name": "csv"})
        config["logger"] = {k: v for k, v in logger.items() if k in ("name", "project", "entity")}
        if "model" in config:
            config |= {"scheduler": {"_target_": "twincaps.training.one_cycle"}, "callbacks": {}}
        if config.get("init") == SHIPPED:
            config["init"] = FIRST_SHIPPED
    if "preparation" in config["data"]:
        config["data"].setdefault("preparation_version", 1)
        if config.get("init"):  # whose file named the model
            held = stored_architecture(model_path(str(config["init"])))
            config["model"]["name"] = held.get("name", config["model"]["name"])


def has_twin(config: Config) -> bool:
    """Whether its `model` is a Siamese one, with an encoder and a head."""
    return "head" in config.get("model", {})


def run_name(config: Config) -> str:
    return str(config.get("task", {}).get("name") or config["model"]["name"])


def flattened(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Each value by its dotted key."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        name = f"{prefix}{key}"
        flat |= flattened(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat


def typed_keys(config: Config) -> set[str]:
    """The keys that the user set on the command line."""
    return {override.split("=")[0].lstrip("+~") for override in config["overrides"]}


def is_done(folder: Path) -> bool:
    """Whether it has finished, and its loggers have its results."""
    return (folder / METRICS).exists() and not (folder / UNLOGGED).exists()


def validation_score(folder: Path) -> float:
    """NaN until the run has finished, as on a further node, and for the first release's runs."""
    with suppress(OSError, ValueError, KeyError):
        return float(json.loads((folder / METRICS).read_bytes())["validation_score"])
    return math.nan
