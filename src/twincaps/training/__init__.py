"""LightningModules, the DataModule, callbacks and checkpoints."""

from twincaps.models.muon import Muon
from twincaps.training.datamodule import CouplesDataModule
from twincaps.training.line_finding import LayoutDataModule, LineFinderModule
from twincaps.training.line_reading import LineReaderModule, WritingDataModule
from twincaps.training.modules import ClassifierModule, SiameseModule
from twincaps.training.schedules import constant, cosine, one_cycle

__all__ = [
    "ClassifierModule",
    "CouplesDataModule",
    "LayoutDataModule",
    "LineFinderModule",
    "LineReaderModule",
    "Muon",
    "SiameseModule",
    "WritingDataModule",
    "constant",
    "cosine",
    "one_cycle",
]
