"""LightningModules, the DataModule, callbacks and checkpoints."""

from twincaps.models.muon import Muon
from twincaps.training.datamodule import CouplesDataModule
from twincaps.training.modules import ClassifierModule, SiameseModule
from twincaps.training.schedules import constant, cosine, one_cycle

__all__ = [
    "ClassifierModule",
    "CouplesDataModule",
    "Muon",
    "SiameseModule",
    "constant",
    "cosine",
    "one_cycle",
]
