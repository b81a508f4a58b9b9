"""Refuse the keys that nothing would read. A `_target_`'s own are checked as it is built."""

import re
from collections.abc import Iterator
from typing import Any, cast

from omegaconf import DictConfig, OmegaConf

from twincaps.errors import UsageError
from twincaps.formats.run_folder import (
    FOR_DRAWINGS,
    FOR_PHOTOS,
    Config,
    flattened,
    typed_keys,
)
from twincaps.keys import refuse_unknown

COMMON = ("data", "evaluation", "trainer", "logger", "trust", "title", "variant", "hydra")
TRAINING = {
    "": (
        *COMMON,
        *("model", "couples", "loss", "scheduler", "callbacks", "seed", "resume", "init"),
        *("fine_tuning", "jobs_per_gpu", "search", "steps_by_model", "task", "miner"),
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
        *("precision", "compile", "accumulate_grad_batches"),
    ),
}
NEEDED = {"data", "evaluation", "trainer", "logger", "trust"}
NEEDED_TO_TRAIN = {
    "model",
    "couples",
    "loss",
    "scheduler",
    "seed",
    "resume",
    "init",
    "jobs_per_gpu",
}
NEEDED_TO_EVALUATE = {"model_path"}
FEEDS = {
    "task.steps": "trainer.max_steps",
    "model.steps": "trainer.max_steps",
    "data.steps": "trainer.max_steps",
    "fine_tuning.steps": "trainer.max_steps",
    "fine_tuning.lr": "model.optimizer.lr",
}
# The protocols that read a key of `evaluation`.
READ_BY = {
    "max_ways": ("between",),
    **dict.fromkeys(("shots", "more_ways"), ("between", "episodes")),
    **dict.fromkeys(("episodes", "queries", "dirichlet", "classifiers"), ("episodes",)),
}


def check_keys(config: DictConfig) -> None:
    """A key of the user's own is allowed if an interpolation reads it."""
    raw = cast(Config, OmegaConf.to_container(config))
    raw.pop("hydra", None)
    read = set(re.findall(r"\w+", " ".join(re.findall(r"\$\{[^']*\}", repr(raw)))))
    needed = (NEEDED_TO_TRAIN if "model" in raw else NEEDED_TO_EVALUATE) | NEEDED
    if missing := sorted(needed - raw.keys()):
        raise UsageError(
            f"The config has no `{missing[0]}`. List `train` or `evaluate` in its defaults."
        )
    for group, known in (TRAINING if "model" in raw else EVALUATING).items():
        given = [str(key) for key in (raw[group] if group else raw) if key not in read]
        unknown = tuple(f"{group}.{key}.".lstrip(".") for key in given if key not in known)
        others = [key for key in dotted_keys(raw) if not f"{key}.".startswith(unknown)]
        refuse_unknown(group, given, known, others)


def check_effects(config: Config) -> None:
    """Refuse a key that is known, but that the rest of the config leaves with nothing to do."""
    flat, typed = flattened(config), typed_keys(config)
    for key in sorted(typed & flat.keys()):
        if cause := _why_idle(key, flat, typed):
            raise UsageError(f"{key} has no effect here, since {cause}.")


def _why_idle(key: str, flat: Config, typed: set[str]) -> str:
    value, (group, _, name) = flat[key], key.rpartition(".")
    if "model_path" in flat and key.startswith(("trainer.", "data.augmentation.", "data.steps")):
        return "`evaluate` trains nothing. Leave it out" * (key != "trainer.accelerator")
    if key == "data.split" and value and "model_path" not in flat:
        return "it leaves nothing to train on. It is for `evaluate`"
    if group == "fine_tuning" and flat["init"] is None:
        return "there is no `init`. Give one" * ("init" not in typed)  # a sweep may try both
    if key in FEEDS and value != flat.get(FEEDS[key]):
        return f"{FEEDS[key]} does not follow it. Set {FEEDS[key]} alone"
    if key == "model.default_loss" and flat.get("loss", "a mapping") not in (None, value):
        return "`loss` is set. Set that alone"
    if group == "data.augmentation" and value:
        is_photo = flat.get("data.preparation") == "photo"
        if name in (FOR_DRAWINGS if is_photo else FOR_PHOTOS):
            return f"it is for {'drawings' if is_photo else 'colour pictures'}. Leave it out"
        if name == "splice" and flat.get("couples._target_") == "twincaps.data.Listed":
            return "listed couples have no second class to splice with. Use couples=dense"
    if group == "evaluation" and name in READ_BY and value not in (1, [], None):
        protocols = str(flat.get("evaluation.protocols", "between"))
        if not any(each in protocols for each in READ_BY[name]):
            return f"evaluation.protocols lacks `{READ_BY[name][0]}`. Add that"
    return ""


def dotted_keys(config: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in config.items():
        yield f"{prefix}{key}"
        if isinstance(value, dict):
            yield from dotted_keys(value, f"{prefix}{key}.")
