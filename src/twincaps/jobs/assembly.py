"""Turn a run's config into objects. Everything below takes ordinary typed arguments."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import Any, TypeVar

import torch

from twincaps.data import Augmentation, Preparation
from twincaps.data.batches.couples import Couples
from twincaps.data.shrinking import Limits
from twincaps.data.source import DataSource
from twincaps.errors import UsageError
from twincaps.evaluation.settings import EvaluationSettings
from twincaps.evaluation.suite import Suite
from twincaps.formats.run_folder import Config, typed_keys
from twincaps.formats.shipped import SHIPPED
from twincaps.images.preparation import VERSION
from twincaps.keys import refuse_unknown_arguments
from twincaps.models.initial_weights import initialise
from twincaps.models.model_file import MALFORMED, load_model
from twincaps.models.siamese import Pooling, Siamese

Made = TypeVar("Made")

NOT_ARGUMENTS = ("_target_", "_partial_")
NOT_FOR_THE_SOURCE = ("name", "preparation", "preparation_version", "augmentation", "steps")


@contextmanager
def settings_of(group: str) -> Iterator[None]:
    """Building from a config fails in Python's words. Say which group they are about."""
    try:
        yield
    except KeyError as error:
        raise UsageError(f"The `{group}` settings need the key {error}.") from error
    except (*MALFORMED, ImportError, AssertionError) as error:
        raise UsageError(
            f"The `{group}` settings do not work: {error}. Check them with --cfg job."
        ) from error


def factory(settings: Config, group: str = "", leaving: tuple[str, ...] = ()) -> partial[Any]:
    """A `_target_` with its arguments. Hydra's `instantiate` would resolve `${...}` again."""
    target = resolve_name(settings["_target_"])
    named = {key: value for key, value in settings.items() if key not in NOT_ARGUMENTS + leaving}
    refuse_unknown_arguments(group, named, target, leaving)
    return partial(target, **{key: built(value, f"{group}.{key}") for key, value in named.items()})


def instance(settings: Config, group: str, *arguments: object) -> Any:
    with settings_of(group):
        return factory(settings, group)(*arguments)


def built(value: Any, group: str) -> Any:
    """An argument may be a `_target_` itself."""
    if isinstance(value, list):
        return [built(each, group) for each in value]
    if isinstance(value, dict) and "_target_" in value:
        return factory(value, group) if value.get("_partial_") else instance(value, group)
    return value


def new_model(config: Config) -> Siamese:
    if type(config["seed"]) is not int or not 0 <= config["seed"] < 2**63:
        raise UsageError(f"seed is {config['seed']}. Give a whole number from 0 up.")
    torch.manual_seed(config["seed"])
    if config["init"] is not None:
        model = load_model(str(config["init"]), config["trust"])
        model.name = config["model"]["name"]
        if config["init"] == SHIPPED:  # whose version may have moved on since the run began
            version = config["data"]["preparation_version"]
            model.preparation = replace(model.preparation, version=version)
        model.pooling = Pooling.NEAREST  # the run writes a new file, with no old scores to keep
        return model
    with settings_of("model"):
        settings, data = config["model"], config["data"]
        for part in ("encoder", "head"):
            given = [key for key in settings[part] if key not in NOT_ARGUMENTS]
            with suppress(ImportError, AttributeError):  # building says so in better words
                target = resolve_name(settings[part]["_target_"])
                refuse_unknown_arguments(f"model.{part}", given, target)
        version = data.get("preparation_version", VERSION)
        preparation = Preparation(
            data["preparation"], settings["height"], settings["width"], version
        )
        model = Siamese(
            settings["name"],
            preparation,
            settings["encoder"],
            settings["head"],
            settings["default_loss"],
        )
        initialise(model, settings.get("initial_weights", "own"))
        return model


def data_source(config: Config) -> DataSource:
    with settings_of("data"):
        source: DataSource = factory(config["data"], "data", NOT_FOR_THE_SOURCE)()
    return source


def suite(config: Config, source: DataSource, model: Siamese) -> Suite:
    settings = _filled(EvaluationSettings, config["evaluation"], "evaluation")
    return Suite(
        config["data"]["name"], source, model.preparation, settings, Limits(typed_keys(config))
    )


def couples(config: Config) -> Couples:
    sampler: Couples = instance(config["couples"], "couples")
    return sampler


def augmentation(config: Config) -> Augmentation:
    return _filled(Augmentation, config["data"]["augmentation"], "data.augmentation")


def optimizer(config: Config) -> partial[Any]:
    with settings_of("model.optimizer"):
        return factory(config["model"]["optimizer"], "model.optimizer")


def _filled(kind: Callable[..., Made], settings: Config, group: str) -> Made:
    with settings_of(group):
        refuse_unknown_arguments(group, settings, kind)
        return kind(**settings)
