"""Encoders, heads and the model file, in plain torch."""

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
    Head,
    LocalMatching,
    Relation,
    SquaredDistance,
    VectorDifference,
)
from twincaps.models.layers.capsules import ConvCaps, PrimaryCapsules, Routing, squash
from twincaps.models.model_file import load_model, save_model
from twincaps.models.siamese import Siamese

__all__ = [
    "AbsoluteDifference",
    "Attention",
    "Backbone",
    "ConvCaps",
    "Cosine",
    "DeepCaps",
    "Head",
    "Koch",
    "LocalMatching",
    "PrimaryCapsules",
    "ProtoNet",
    "Relation",
    "RelationNet",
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
