"""Build a module from plain settings: {"_target_": "package.Class", ...its arguments}."""

import inspect
import json
import os
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from torch import nn

from twincaps.errors import TwincapsError
from twincaps.models.encoders.backbone import Backbone
from twincaps.models.encoders.deepcaps import DeepCaps
from twincaps.models.encoders.koch import Koch
from twincaps.models.encoders.protonet import ProtoNet
from twincaps.models.encoders.relationnet import RelationNet
from twincaps.models.encoders.residual import ResidualCapsules
from twincaps.models.encoders.sabour import Sabour
from twincaps.models.encoders.stacked import Stacked
from twincaps.models.heads import (
    AbsoluteDifference,
    Attention,
    Cosine,
    LocalMatching,
    Relation,
    SquaredDistance,
    VectorDifference,
)

Blueprint = Mapping[str, Any]

INSTANCE = "_instance_"  # marks a part that was given as a module
MAX_ROUNDS = 100
BUILT_IN = {
    f"twincaps.models.{kind.__name__}": kind
    for kind in (
        *(Backbone, DeepCaps, Koch, ProtoNet, RelationNet, ResidualCapsules, Sabour, Stacked),
        *(AbsoluteDifference, Attention, Cosine, LocalMatching, Relation),
        *(SquaredDistance, VectorDifference),
    )
}


def build(blueprint: Blueprint | nn.Module, trust: bool, **sizes: object) -> nn.Module:
    """The class also gets those of `sizes` that its constructor names."""
    if isinstance(blueprint, nn.Module):
        return blueprint
    if INSTANCE in blueprint:
        raise TwincapsError(
            f"This model was given a {blueprint['_target_']} that was already built, which its "
            "settings cannot describe. Build the model again, and pass it as `model=`."
        )
    arguments = dict(blueprint)
    target = arguments.pop("_target_")
    kind = BUILT_IN.get(target) or _outside_class(target, trust)
    if not trust:
        _check_sizes(arguments, sizes)
    wanted = inspect.signature(kind).parameters
    return kind(**{name: size for name, size in sizes.items() if name in wanted} | arguments)


def _check_sizes(arguments: Blueprint, sizes: Mapping[str, object]) -> None:
    """These cost memory or time with no weights to show for it, so no weight betrays a bad one."""
    for name in arguments.keys() & sizes.keys():
        if json.dumps(arguments[name]) != json.dumps(sizes[name]):
            raise ValueError(f"its {name} is {arguments[name]}, where the model has {sizes[name]}")
    if arguments.get("rounds", 1) > MAX_ROUNDS:
        raise ValueError(f"it asks for over {MAX_ROUNDS} rounds of routing")


def blueprint_of(given: Blueprint | nn.Module, built: nn.Module) -> dict[str, Any]:
    """A module may offer `portable_arguments`, with which it is built again from nothing else."""
    if isinstance(given, nn.Module):
        return {"_target_": f"{type(given).__module__}.{type(given).__qualname__}", INSTANCE: True}
    return {**given, **getattr(built, "portable_arguments", {})}


def named_files(blueprint: Blueprint) -> dict[str, bytes]:
    """The content of each file that an outside class is given, such as its starting weights."""
    if blueprint["_target_"] in BUILT_IN:
        return {}
    paths = {k: v for k, v in blueprint.items() if isinstance(v, str) and k != "_target_"}
    return {k: Path(v).read_bytes() for k, v in paths.items() if os.path.isfile(v)}  # noqa: PTH113


def check_trust(target: str, trust: bool) -> None:
    if not trust:
        raise TwincapsError(
            f"The model is built from {target}, which is not part of twincaps, and loading it "
            "would run that code. If you trust the file, pass --trust (trust=true to train and "
            "evaluate, trust=True in Python)."
        )


def _outside_class(target: str, trust: bool) -> type[nn.Module]:
    check_trust(target, trust)
    try:
        kind = resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise TwincapsError(
            f"Cannot import {target}: {error}. Install its package, or add its "
            "folder to PYTHONPATH."
        ) from error
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise TwincapsError(f"{target} is not a torch.nn.Module class.")
    return kind
