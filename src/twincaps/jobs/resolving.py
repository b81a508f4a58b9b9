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

from twincaps import __version__
from twincaps.errors import TwincapsError
from twincaps.formats.metrics import Findings
from twincaps.formats.run_folder import (
    CONFIG,
    METRICS,
    Config,
    stored_config,
)
from twincaps.formats.shipped import SHIPPED, WITHDRAWN
from twincaps.jobs.config_keys import check_keys, check_overruled
from twincaps.jobs.sources import source_digests

FINE_TUNING = "overlay=fine_tuning"


def resolved(config: DictConfig, overrides: Sequence[str]) -> Config:
    """Plain values, with the overrides that made them."""
    check_keys(config)
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    plain = cast(Config, OmegaConf.to_container(own, resolve=True, throw_on_missing=True))
    return plain | {"overrides": list(overrides), "release": __version__}


def training_config(composed: DictConfig, overrides: Sequence[str]) -> Config:
    """As the run keeps it: good from any working directory, and with `init`'s overlay."""
    if composed.init is not None and FINE_TUNING not in overrides:
        composed = hydra.compose("train", [*overrides, FINE_TUNING])
    config = resolved(composed, overrides)
    check_overruled(config)
    del config["fine_tuning"]
    if config["data"].get("path") is not None:
        config["data"]["path"] = _absolute(config["data"]["path"])
    if config["init"] not in (None, SHIPPED, WITHDRAWN):
        config["init"] = _absolute(config["init"])
    if sources := source_digests(config):
        config["sources"] = sources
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
    name = f"{config.model.name}-seed{config.seed}" if "model" in settings else "evaluate"
    name = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)
    name = _earlier_job(name, overrides, sweep) or f"{name}-{_digest(settings)}"
    sources = source_digests(settings)
    return f"{name}-{_digest(sources)}" if _had_other_sources(sweep / name, sources) else name


def _earlier_job(name: str, overrides: Sequence[str], sweep: Path) -> str | None:
    """Another release had other keys or defaults, and so other digests."""
    for folder in sorted(sweep.glob(f"{name}-*")):
        with suppress(TwincapsError):
            old = stored_config(folder)
            differing = {*old["overrides"]} ^ {*overrides}
            if old.get("release") != __version__ and differing <= {FINE_TUNING}:
                return folder.name
    return None


def _digest(settings: object) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8]


def _had_other_sources(folder: Path, sources: dict[str, str]) -> bool:
    """A stopped job that recorded none goes on. A finished one may have run any code."""
    if not sources or not (folder / CONFIG).exists():
        return False
    then = sources
    with suppress(TwincapsError):
        if (folder / METRICS).exists():
            then = Findings.load(folder).about.get("sources", {})
        then = stored_config(folder).get("sources", then)
    return any(then.get(target) != digest for target, digest in sources.items())


def _absolute(path: object) -> str:
    return str(Path(str(path)).expanduser().absolute())


def _run_folder(resume: object, new: str) -> str:
    return str(resume) if resume and (Path(str(resume)) / CONFIG).is_file() else new


def _job_name(_root_: DictConfig) -> str:
    return job_name(_root_, _root_.hydra.overrides.task, Path(_root_.hydra.sweep.dir))


OmegaConf.register_new_resolver("run_folder", _run_folder, replace=True)
OmegaConf.register_new_resolver("job_name", _job_name, replace=True)
