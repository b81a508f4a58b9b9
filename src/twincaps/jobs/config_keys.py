"""Refuse the keys that nothing would read. A `_target_`'s own are checked as it is built."""

import re
from collections.abc import Iterator
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf

from twincaps.errors import UsageError
from twincaps.formats.run_folder import Config, typed_keys
from twincaps.keys import refuse_unknown
from twincaps.progress import log

COMMON = ("data", "evaluation", "trainer", "logger", "trust", "title", "variant", "hydra")
TRAINING = {
    "": (
        *COMMON,
        *("model", "couples", "loss", "scheduler", "callbacks", "seed", "resume", "init"),
        *("fine_tuning", "jobs_per_gpu", "search", "steps_by_model"),
    ),
    "model": (
        *("name", "height", "width", "encoder", "head", "default_loss", "steps", "optimizer"),
        "initial_weights",
    ),
    "fine_tuning": ("steps", "lr"),
}
EVALUATING = {
    "": (*COMMON, "model_path"),
    "trainer": (
        *("accelerator", "max_steps", "validations", "strategy", "devices", "num_nodes"),
        *("precision", "compile"),
    ),
}
FEEDS = {
    "model.steps": "trainer.max_steps",
    "data.steps": "trainer.max_steps",
    "fine_tuning.steps": "trainer.max_steps",
    "fine_tuning.lr": "model.optimizer.lr",
}


def check_keys(config: DictConfig) -> None:
    """A key of the user's own is allowed if an interpolation reads it."""
    raw = cast(Config, OmegaConf.to_container(config))
    raw.pop("hydra", None)
    read = set(re.findall(r"\w+", " ".join(re.findall(r"\$\{[^']*\}", repr(raw)))))
    for group, known in (TRAINING if "model" in raw else EVALUATING).items():
        given = [str(key) for key in (raw[group] if group else raw) if key not in read]
        unknown = tuple(f"{group}.{key}.".lstrip(".") for key in given if key not in known)
        others = [key for key in dotted_keys(raw) if not f"{key}.".startswith(unknown)]
        refuse_unknown(group, given, known, others)


def check_overruled(config: Config) -> None:
    """Some keys only supply another's default."""
    typed, whole = typed_keys(config), OmegaConf.create(config)
    for key in typed & FEEDS.keys():
        if OmegaConf.select(whole, key) != OmegaConf.select(whole, FEEDS[key]):
            message = f"{key} has no effect here, since {FEEDS[key]} does not follow it."
            if FEEDS[key] not in typed and not key.startswith("fine_tuning"):
                raise UsageError(f"{message} Set {FEEDS[key]}.")
            log.info("Note: %s", message)


def dotted_keys(config: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in config.items():
        yield f"{prefix}{key}"
        if isinstance(value, dict):
            yield from dotted_keys(value, f"{prefix}{key}.")
