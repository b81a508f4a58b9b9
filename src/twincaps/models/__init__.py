"""Encoders and heads, in plain torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from twincaps.models.encoders.backbone import Backbone
from twincaps.models.encoders.deepcaps import DeepCaps
from twincaps.models.encoders.koch import Koch
from twincaps.models.encoders.protonet import ProtoNet
from twincaps.models.encoders.residual import ResidualCapsules
from twincaps.models.encoders.sabour import Sabour
from twincaps.models.encoders.stacked import Stacked
from twincaps.models.heads import (
    AbsoluteDifference,
    Cosine,
    Head,
    LocalMatching,
    SquaredDistance,
    VectorDifference,
)
from twincaps.models.layers.capsules import ConvCaps, PrimaryCapsules, Routing, squash
from twincaps.models.line_finder import LineFinder
from twincaps.models.line_reader import LineReader
from twincaps.models.siamese import Siamese

if TYPE_CHECKING:
    from twincaps.formats.model_file import load_model, save_model

__all__ = [
    "AbsoluteDifference",
    "Backbone",
    "ConvCaps",
    "Cosine",
    "DeepCaps",
    "Head",
    "Koch",
    "LineFinder",
    "LineReader",
    "LocalMatching",
    "PrimaryCapsules",
    "ProtoNet",
    "ResidualCapsules",
    "Routing",
    "Sabour",
    "Siamese",
    "SquaredDistance",
    "Stacked",
    "VectorDifference",
    "load_model",
    "save_model",
    "squash",
]


def __getattr__(name: str) -> Any:
    # The model file is defined a layer above, and is fetched on first use.
    if name in __all__:
        return getattr(import_module("twincaps.formats.model_file"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
