"""How a checkpoint remembers the optimiser and the schedule, in plain values that run no code."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from torch import optim

from twincaps.errors import UsageError
from twincaps.models.muon import Muon
from twincaps.training.schedules import constant, cosine, one_cycle

Factory = Callable[..., Any]


def name_of(part: object) -> str:
    part = part.func if isinstance(part, partial) else part
    named: Any = part if hasattr(part, "__qualname__") else type(part)
    return f"{named.__module__}.{named.__qualname__}"


_TORCHS_OWN = [
    part
    for part in (*vars(optim).values(), *vars(optim.lr_scheduler).values())
    if isinstance(part, type) and issubclass(part, optim.Optimizer | optim.lr_scheduler.LRScheduler)
]
KNOWN: dict[str, Any] = {
    name_of(part): part for part in (Muon, constant, cosine, one_cycle, *_TORCHS_OWN)
}


def described(factory: Factory | Mapping[str, Any]) -> dict[str, Any]:
    """Its `name`, and its `arguments` if those are enough to make it again."""
    if isinstance(factory, Mapping):
        return dict(factory)
    name, bound = name_of(factory), partial(factory)
    if name in KNOWN and not bound.args:
        with suppress(TypeError):
            return {"name": name, "arguments": json.loads(json.dumps(bound.keywords))}
    return {"name": name}


def restored(role: str, factory: Factory | Mapping[str, Any]) -> Factory:
    if not isinstance(factory, Mapping):
        return factory
    if "arguments" not in factory or factory["name"] not in KNOWN:
        raise not_stored(role, factory["name"])
    return partial(KNOWN[factory["name"]], **factory["arguments"])


def not_stored(role: str, name: str) -> UsageError:
    return UsageError(
        f"This checkpoint was trained with {name}, which it cannot store. "
        f"Pass it again: load_from_checkpoint(path, {role}=...)."
    )
