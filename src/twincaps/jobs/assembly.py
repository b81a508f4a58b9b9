"""Turn a run's config into objects. Everything below takes ordinary typed arguments."""

from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any

import torch

from twincaps.data import Preparation
from twincaps.data.shrinking import Limits
from twincaps.data.source import DataSource
from twincaps.errors import UsageError
from twincaps.evaluation.settings import EvaluationSettings
from twincaps.evaluation.suite import Suite
from twincaps.formats.model_file import MALFORMED
from twincaps.formats.run_folder import Config, typed_keys
from twincaps.models import Siamese, load_model

NOT_ARGUMENTS = ("_target_", "_partial_")
NOT_FOR_THE_SOURCE = ("name", "preparation", "augmentation", "steps")


@contextmanager
def settings_of(group: str) -> Iterator[None]:
    """Building from a config fails in Python's words. Say which group they are about."""
    try:
        yield
    except KeyError as error:
        raise UsageError(f"The `{group}` settings need the key {error}.") from error
    except (*MALFORMED, ImportError) as error:
        raise UsageError(
            f"The `{group}` settings do not work: {error}. Check them with --cfg job."
        ) from error


def instance(settings: Config, *arguments: object, leaving: tuple[str, ...] = ()) -> Any:
    """Hydra's `instantiate` would read `${...}` in a value that is already resolved."""
    named = {k: v for k, v in settings.items() if k not in NOT_ARGUMENTS + leaving}
    return resolve_name(settings["_target_"])(*arguments, **named)


def new_model(config: Config) -> Siamese:
    if type(config["seed"]) is not int or not 0 <= config["seed"] < 2**63:
        raise UsageError(f"seed is {config['seed']}. Give a whole number from 0 up.")
    torch.manual_seed(config["seed"])
    if config["init"] is not None:
        return stored_model(config, "init")
    with settings_of("model"):
        settings = config["model"]
        preparation = Preparation(
            config["data"]["preparation"], settings["height"], settings["width"]
        )
        return Siamese(
            settings["name"],
            preparation,
            settings["encoder"],
            settings["head"],
            settings["default_loss"],
        )


def stored_model(config: Config, key: str) -> Siamese:
    """The file supplies the architecture and the preparation."""
    model = load_model(str(config[key]), config["trust"])
    wanted, found = config["data"]["preparation"], model.preparation.kind
    if wanted != found and "data.preparation" in typed_keys(config):
        raise UsageError(
            f"{key}={config[key]} was trained with the `{found}` preparation, and cannot use "
            f"`{wanted}`. Leave out data.preparation, or train a new model."
        )
    return model


def data_source(config: Config) -> DataSource:
    with settings_of("data"):
        source: DataSource = instance(config["data"], leaving=NOT_FOR_THE_SOURCE)
    return source


def suite(config: Config, source: DataSource, model: Siamese) -> Suite:
    with settings_of("evaluation"):
        settings = EvaluationSettings(**config["evaluation"])
    return Suite(
        config["data"]["name"], source, model.preparation, settings, Limits(typed_keys(config))
    )
