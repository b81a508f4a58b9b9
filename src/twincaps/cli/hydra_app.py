"""Run a function as a Hydra application, alone or as a sweep."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

import twincaps
from twincaps.cli.console import command
from twincaps.errors import UsageError
from twincaps.formats.run_folder import CONFIG, Config
from twincaps.jobs.sweep import Sweep

# A wheel holds conf/ inside the package. In a checkout it lies at the top.
_package = Path(twincaps.__file__).parent
CONF = (
    _package / "conf" if (_package / "conf/train.yaml").exists() else _package.parents[1] / "conf"
)


def launch(config_name: str, task: Callable[[DictConfig], None]) -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that errors reach `command`, which words them

    def job(config: DictConfig) -> None:
        # A lone job ends here, since Hydra would announce even a Ctrl-C as an error.
        with nullcontext() if in_sweep() else command():
            task(config)

    with command():
        try:
            hydra.main(str(CONF), config_name, version_base="1.3")(job)()
        except (HydraException, OmegaConfBaseException) as error:
            raise UsageError(_advice(error)) from error
        finally:
            Sweep.finish()


def resolved(config: DictConfig) -> Config:
    """Plain values, with the overrides that made them."""
    plain = cast(Config, OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
    return plain | {"overrides": list(HydraConfig.get().overrides.task)}


def output_folder() -> Path:
    folder = Path(HydraConfig.get().runtime.output_dir)
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder


def in_sweep() -> bool:
    return HydraConfig.get().mode == RunMode.MULTIRUN


def _advice(error: Exception) -> str:
    message = str(error).split("\nConfig search path")[0].strip()
    if "override_grammar" in message:
        message += "\nQuote a value that has spaces or signs twice: 'data.path=\"my files (1)\"'."
    return message


def _run_folder(resume: object, new: str) -> str:
    return str(resume) if resume and (Path(str(resume)) / CONFIG).is_file() else new


def _job_name(_root_: DictConfig) -> str:
    """The same settings get the same folder, which is how a sweep finds its finished jobs."""
    keys = [str(key) for key in _root_ if key not in ("hydra", "jobs_per_gpu")]
    settings: Any = OmegaConf.to_container(OmegaConf.masked_copy(_root_, keys))
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8]
    name = f"{_root_.model.name}-seed{_root_.seed}" if "model" in settings else "evaluate"
    return re.sub(r"[^\w-]", "_", f"{name}-{digest}", flags=re.ASCII)


OmegaConf.register_new_resolver("run_folder", _run_folder, replace=True)
OmegaConf.register_new_resolver("job_name", _job_name, replace=True)
