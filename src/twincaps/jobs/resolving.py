"""From Hydra's config to the plain one that a run keeps, and the folder that it runs in."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.errors import MissingConfigException
from omegaconf import DictConfig, OmegaConf

from twincaps._version import __version__
from twincaps.errors import TwincapsError
from twincaps.files import expanded
from twincaps.formats.metrics import Findings
from twincaps.formats.run_folder import (
    CONFIG,
    METRICS,
    Config,
    flattened,
    has_twin,
    read_config,
    typed_keys,
)
from twincaps.formats.shipped import MODELS
from twincaps.jobs.code_digest import source_digests
from twincaps.jobs.config_keys import check_effects, check_keys
from twincaps.jobs.model_keys import with_artifacts_fetched, with_file_settings

FINE_TUNING = "overlay=fine_tuning"


def resolved(config: DictConfig, overrides: Sequence[str]) -> Config:
    """Plain values, with the overrides that made them."""
    check_keys(config)
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    plain = cast(Config, OmegaConf.to_container(own, resolve=True, throw_on_missing=True))
    return with_artifacts_fetched(_with_homes(plain)) | {
        "overrides": list(overrides),
        "release": __version__,
    }


def training_config(composed: DictConfig, overrides: Sequence[str], name: str) -> Config:
    """As the run keeps it, and as it will run, from any working directory.

    `name` is the primary config's.
    """
    if composed.get("init") is not None and FINE_TUNING not in overrides:
        composed = hydra.compose(name, [*overrides, FINE_TUNING])
    config = resolved(composed, overrides)
    if config["init"] is not None:
        config = with_file_settings(config, "init", _chosen(config))
    check_effects(config)
    config.pop("fine_tuning", None)
    if has_twin(config) and "preparation_version" not in config["data"]:
        from twincaps.images.preparation import VERSION  # which waits for SciPy

        config["data"]["preparation_version"] = VERSION
    if config["data"].get("path") is not None:
        config["data"]["path"] = _absolute(config["data"]["path"])
    if config["init"] not in (None, *MODELS):
        config["init"] = _absolute(config["init"])
    return config | {"sources": source_digests(config)}


def _chosen(config: Config) -> set[str]:
    """The keys that were typed, alone or with their model, or that differ from the defaults."""
    usual: Config = {}
    with suppress(MissingConfigException):  # under a --config-path of the user's own
        usual = flattened(cast(Config, OmegaConf.to_container(hydra.compose("train"))))
    typed = tuple(f"{key}." for key in typed_keys(config) - {"data"})
    flat = flattened(config)
    usual = usual if has_twin(config) else flat  # the defaults are a twin's
    return {key for key in flat if f"{key}.".startswith(typed) or usual.get(key) != flat[key]}


def with_overlay(arguments: list[str]) -> list[str]:
    """A defaults list cannot depend on a key. Chosen here, the overlay shows in `--cfg job` too."""
    for place, argument in enumerate(arguments):
        if re.match(r"\+*init=(?!.*\bnull\b)", argument) and FINE_TUNING not in arguments:
            return [*arguments[:place], FINE_TUNING, *arguments[place:]]
    return arguments


def job_name(config: DictConfig, sweep: Path) -> str:
    """The same settings get the same folder, which is how a sweep finds its finished jobs."""
    keys = [str(key) for key in config if key not in ("hydra", "jobs_per_gpu")]
    settings: Any = OmegaConf.to_container(OmegaConf.masked_copy(config, keys))
    name = (
        f"{config.get('task', {}).get('name') or config.model.name}-seed{config.seed}"
        if "model" in settings
        else "evaluate"
    )
    name = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)
    name, sources = f"{name}-{_digest(settings)}", source_digests(with_artifacts_fetched(settings))
    return f"{name}-{_digest(sources)}" if changed_sources(sweep / name, sources) else name


def _digest(settings: object) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8]


def changed_sources(folder: Path, sources: dict[str, str]) -> list[str]:
    """Those that the job in this folder did not run with.

    One that an upgrade found stopped goes on. A finished one with no record may have run any code.
    """
    with suppress(TwincapsError):
        config = read_config(folder)
        if (folder / METRICS).exists():
            then = Findings.load(folder).about.get("sources", {})
        elif config.get("release") == __version__:
            then = sources
        else:
            return []
        then = then | config.get("sources", {})
        return [target for target, digest in sources.items() if then.get(target) != digest]
    return []


def _with_homes(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_homes(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_with_homes, value))
    return expanded(value) if isinstance(value, str) and value.startswith("~/") else value


def _absolute(path: object) -> str:
    return str(Path(expanded(str(path))).absolute())


def _run_folder(resume: object, new: str) -> str:
    return own if resume and Path(own := expanded(str(resume)), CONFIG).is_file() else new


def _job_name(_root_: DictConfig) -> str:
    return job_name(_root_, Path(_root_.hydra.sweep.dir))


OmegaConf.register_new_resolver("run_folder", _run_folder, replace=True)
OmegaConf.register_new_resolver("job_name", _job_name, replace=True)
