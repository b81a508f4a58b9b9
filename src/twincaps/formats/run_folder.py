"""The files that say what a run is, and how far it got."""

from pathlib import Path
from typing import Any

import yaml

from twincaps.errors import TwincapsError
from twincaps.files import write_whole

Config = dict[str, Any]

CONFIG = "config.yaml"
MODEL = "model.safetensors"
METRICS = "metrics.json"  # written last: a run that has it is finished
FAILURE = "error.txt"
SWEEP_JOBS = "jobs.txt"  # in a sweep's folder, the names of its jobs


def write_config(folder: Path, config: Config) -> None:
    write_whole(folder / CONFIG, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))


def read_config(folder: Path) -> Config:
    try:
        config: Config = yaml.safe_load((folder / CONFIG).read_bytes())
        config["data"]["name"]
    except (OSError, yaml.YAMLError, TypeError, KeyError) as error:
        raise TwincapsError(
            f"{folder} has no readable {CONFIG}. Give the folder of one run; "
            "to go on with a sweep, run it again with the same hydra.sweep.dir."
        ) from error
    return config


def typed_keys(config: Config) -> set[str]:
    """The keys that the user set on the command line."""
    return {override.split("=")[0].lstrip("+~") for override in config["overrides"]}
