"""The files that say what a run is, and how far it got."""

import json
import math
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from twincaps.errors import TwincapsError
from twincaps.files import write_whole
from twincaps.formats.shipped import SHIPPED, WITHDRAWN

Config = dict[str, Any]

CONFIG = "config.yaml"
MODEL = "model.safetensors"
METRICS = "metrics.json"  # written last: a run that has it is finished
BEST, LAST = Path("checkpoints/best.ckpt"), Path("checkpoints/last.ckpt")
SPLIT = "split.json"
FAILURE = "error.txt"
SWEEP_JOBS = "jobs.txt"  # in a sweep's folder, the names of its jobs
REPORT_FILES = ("report.html", "failed_trials.csv", "figures/*.png", "figures/*.pdf")
RUN_FILES = (CONFIG, METRICS, "trials.npz", "metrics.csv", SPLIT, FAILURE, *REPORT_FILES)
SWEEP_FILES = ("table.md", "table.csv", "table.tex", "results.csv", "comparison.csv", *REPORT_FILES)


def files_among(patterns: Iterable[str], folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for each in patterns for path in folder.glob(each)]


def write_config(folder: Path, config: Config) -> None:
    write_whole(folder / CONFIG, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))


def read_config(folder: Path) -> Config:
    """In today's shape, whichever release wrote it."""
    return _with_defaults(stored_config(folder))


def stored_config(folder: Path) -> Config:
    try:
        config: Config = yaml.safe_load((folder / CONFIG).read_bytes())
        config["data"]["name"]
    except (OSError, yaml.YAMLError, TypeError, KeyError) as error:
        raise TwincapsError(
            f"{folder} has no readable {CONFIG}. Give the folder of one run; "
            "to go on with a sweep, run it again with the same hydra.sweep.dir."
        ) from error
    return config


def _is_from_first_release(config: Config) -> bool:
    return "more_ways" not in config.get("evaluation", {})


def _with_defaults(config: Config) -> Config:
    """What the first release did, for each key that it lacked or ignored."""
    if not _is_from_first_release(config):
        return config
    config["evaluation"] = config.get("evaluation", {}) | {"more_ways": []}
    logger = config.get("logger", {"name": "csv"})
    config["logger"] = {k: v for k, v in logger.items() if k in ("name", "project", "entity")}
    if config.get("init") == SHIPPED:
        config["init"] = WITHDRAWN
    if "model" in config:
        config |= {"scheduler": {"_target_": "twincaps.training.one_cycle"}, "callbacks": {}}
    return config


def is_for_pages(config: Config) -> bool:
    return bool(config.get("model", {}).get("name") in ("line_finder", "line_reader"))


def typed_keys(config: Config) -> set[str]:
    """The keys that the user set on the command line."""
    return {override.split("=")[0].lstrip("+~") for override in config["overrides"]}


def validation_score(folder: Path) -> float:
    """NaN until the run has finished, as on a further node, and for the first release's runs."""
    with suppress(OSError, ValueError, KeyError):
        return float(json.loads((folder / METRICS).read_bytes())["validation_score"])
    return math.nan
