"""Build a module from plain settings: {"_target_": "package.Class", ...its arguments}."""

import inspect
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from torch import nn

from twincaps.errors import TwincapsError
from twincaps.models.encoders.deepcaps import DeepCaps
from twincaps.models.encoders.koch import Koch
from twincaps.models.encoders.residual import ResidualCapsules
from twincaps.models.encoders.sabour import Sabour
from twincaps.models.encoders.stacked import Stacked
from twincaps.models.heads import AbsoluteDifference, Cosine, LocalMatching, VectorDifference

Blueprint = Mapping[str, Any]

BUILT_IN = {
    f"twincaps.models.{kind.__name__}": kind
    for kind in (
        *(DeepCaps, Koch, ResidualCapsules, Sabour, Stacked),
        *(AbsoluteDifference, Cosine, LocalMatching, VectorDifference),
    )
}


def build(blueprint: Blueprint, trust: bool, **sizes: object) -> nn.Module:
    """The class also gets those of `sizes` that its constructor names."""
    arguments = dict(blueprint)
    target = arguments.pop("_target_")
    kind = BUILT_IN.get(target) or _outside_class(target, trust)
    wanted = inspect.signature(kind).parameters
    return kind(**{name: size for name, size in sizes.items() if name in wanted} | arguments)


def _outside_class(target: str, trust: bool) -> type[nn.Module]:
    if not trust:
        raise TwincapsError(
            f"The model is built from {target}, which is not part of twincaps, and loading it "
            "would run that code. If you trust the file, pass --trust (trust=true to train and "
            "evaluate, trust=True in Python)."
        )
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
