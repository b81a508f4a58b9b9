"""From Hydra's config to the plain one that a run keeps, and the folder that it runs in."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import hydra
from omegaconf import DictConfig, OmegaConf

from twincaps.errors import TwincapsError
from twincaps.formats.run_folder import CONFIG, Config, is_from_first_release, stored_config
from twincaps.formats.shipped import SHIPPED
from twincaps.jobs.config_keys import check_keys, check_overruled

FINE_TUNING = "overlay=fine_tuning"


def resolved(config: DictConfig, overrides: Sequence[str]) -> Config:
    """Plain values, with the overrides that made them."""
    check_keys(config)
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    plain = cast(Config, OmegaConf.to_container(own, resolve=True, throw_on_missing=True))
    return plain | {"overrides": list(overrides)}


def training_config(composed: DictConfig, overrides: Sequence[str]) -> Config:
    """As the run keeps it: good from any working directory, and with `init`'s overlay."""
    if composed.init is not None and FINE_TUNING not in overrides:
        composed = hydra.compose("train", [*overrides, FINE_TUNING])
    config = resolved(composed, overrides)
    check_overruled(config)
    del config["fine_tuning"]
    if config["data"].get("path") is not None:
        config["data"]["path"] = _absolute(config["data"]["path"])
    if config["init"] not in (None, *SHIPPED):
        config["init"] = _absolute(config["init"])
    return config


def with_overlay(arguments: list[str]) -> list[str]:
    """A defaults list cannot depend on a key. Chosen here, the overlay shows in `--cfg job` too."""
    for place, argument in enumerate(arguments):
        if re.match(r"\+*init=(?!.*\bnull\b)", argument) and FINE_TUNING not in arguments:
            return [*arguments[:place], FINE_TUNING, *arguments[place:]]
    return arguments


def job_name(config: DictConfig, overrides: Sequence[str], sweep: Path) -> str:
    """The same settings get the same folder, which is how a sweep finds its finished jobs."""
    keys = [str(key) for key in config if key not in ("hydra", "jobs_per_gpu")]
    settings: Any = OmegaConf.to_container(OmegaConf.masked_copy(config, keys))
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8]
    name = f"{config.model.name}-seed{config.seed}" if "model" in settings else "evaluate"
    name = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)
    # The first release had other keys, and so other digests.
    for folder in sorted(sweep.glob(f"{name}-*")):
        with suppress(TwincapsError):
            old = stored_config(folder)
            if is_from_first_release(old) and {*old["overrides"]} == {*overrides} - {FINE_TUNING}:
                return folder.name
    return f"{name}-{digest}"


def _absolute(path: object) -> str:
    return str(Path(str(path)).expanduser().absolute())


def _run_folder(resume: object, new: str) -> str:
    return str(resume) if resume and (Path(str(resume)) / CONFIG).is_file() else new


def _job_name(_root_: DictConfig) -> str:
    return job_name(_root_, _root_.hydra.overrides.task, Path(_root_.hydra.sweep.dir))


OmegaConf.register_new_resolver("run_folder", _run_folder, replace=True)
OmegaConf.register_new_resolver("job_name", _job_name, replace=True)
