"""Run a function as a Hydra application, alone or as a sweep."""

import re
import sys
from collections.abc import Callable
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path
from typing import cast

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

import twincaps
from twincaps.console import command, take_errors_from_hydra
from twincaps.errors import TwincapsError, UsageError
from twincaps.formats.run_folder import Config
from twincaps.jobs.config_keys import dotted_keys
from twincaps.jobs.sweep import Sweep
from twincaps.keys import nearest

# A wheel holds conf/ inside the package. In a checkout it lies at the top.
_package = Path(twincaps.__file__).parent
CONF = (
    _package / "conf" if (_package / "conf/train.yaml").exists() else _package.parents[1] / "conf"
)


PATH_KEY = re.compile(r"\+*(.*[._/])?(path|dir|subdir|init|resume|name|project|weights)")
NOT_TEXT = re.compile(r"[+-]?([\d_.]+(e[+-]?[\d_]+)?|inf|nan)|true|false|~.*", re.IGNORECASE)


def launch(config_name: str, task: Callable[[DictConfig], float | None]) -> None:
    take_errors_from_hydra()
    sys.argv[1:] = with_paths_quoted(sys.argv[1:])

    def job(config: DictConfig) -> float | None:
        # A lone job ends here, since Hydra would announce even a Ctrl-C as an error.
        ending = Sweep.ending_quietly() if in_sweep() else command()
        # Whatever hydra.job.chdir says, a relative path means what it did in the shell.
        with ending, chdir(HydraConfig.get().runtime.cwd):
            return task(config)

    with command():
        try:
            hydra.main(str(CONF), config_name, version_base="1.3")(job)()
        except (HydraException, OmegaConfBaseException) as error:
            raise UsageError(_advice(error, config_name)) from error
        except ValueError as error:
            if "No trials are completed" not in str(error):
                raise
            raise TwincapsError("No trial of the search finished.") from error
        finally:
            Sweep.finish()


def overrides() -> list[str]:
    return list(HydraConfig.get().overrides.task)


def output_folder() -> Path:
    folder = Path(HydraConfig.get().runtime.output_dir)
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder


def in_sweep() -> bool:
    return HydraConfig.get().mode == RunMode.MULTIRUN


def _advice(error: Exception, config_name: str) -> str:
    message = str(error).split("\nConfig search path")[0].strip()
    if "override_grammar" in message:
        message += "\nQuote a value that has spaces or signs twice: 'data.path=\"my files (1)\"'."
    if "optuna" in message.lower() and not find_spec("optuna"):
        message = 'A search needs the extra `search`. In the checkout: pip install ".[search]"'
    if unknown := re.match(r"Could not override '([\w.]+)'", message):
        with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            known = dotted_keys(cast(Config, OmegaConf.to_container(hydra.compose(config_name))))
        message += f"\nThe nearest known key is {nearest(unknown[1], known)}."
    return message


def with_paths_quoted(arguments: list[str]) -> list[str]:
    """Hydra would read the folder 2024_03 as the number 202403, and refuse ~/run."""
    return [_quoted(*argument.partition("=")) for argument in arguments]


def _quoted(key: str, sign: str, value: str) -> str:
    if PATH_KEY.fullmatch(key) and not set(value) & set("'\"[{("):
        each = (f"'{own}'" if NOT_TEXT.fullmatch(own) else own for own in value.split(","))
        value = ",".join(each)
    return key + sign + value
