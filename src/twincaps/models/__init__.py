"""Encoders, heads and the model file, in plain torch."""

from twincaps.models.capsules import ConvCaps, PrimaryCapsules, Routing, squash
from twincaps.models.deepcaps import DeepCaps
from twincaps.models.heads import AbsoluteDifference, Cosine, Head, LocalMatching, VectorDifference
from twincaps.models.koch import Koch
from twincaps.models.model_file import load_model, save_model
from twincaps.models.residual import ResidualCapsules
from twincaps.models.sabour import Sabour
from twincaps.models.siamese import Siamese
from twincaps.models.stacked import Stacked

__all__ = [
    "AbsoluteDifference",
    "ConvCaps",
    "Cosine",
    "DeepCaps",
    "Head",
    "Koch",
    "LocalMatching",
    "PrimaryCapsules",
    "ResidualCapsules",
    "Routing",
    "Sabour",
    "Siamese",
    "Stacked",
    "VectorDifference",
    "load_model",
    "save_model",
    "squash",
]
