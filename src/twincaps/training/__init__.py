"""LightningModules, the DataModule, callbacks and checkpoints."""

from twincaps.training.datamodule import CouplesDataModule
from twincaps.training.modules import ClassifierModule, SiameseModule
from twincaps.training.muon import Muon

__all__ = ["ClassifierModule", "CouplesDataModule", "Muon", "SiameseModule"]
