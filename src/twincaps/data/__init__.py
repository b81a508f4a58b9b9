"""Reading and preparing images, data sets, couple samplers and augmentation."""

from twincaps.data.augmentation import Augmentation
from twincaps.data.couples import Dense, Listed
from twincaps.data.folder import Folder
from twincaps.data.glyphs import Glyphs
from twincaps.data.mnist import Mnist
from twincaps.data.omniglot import Omniglot
from twincaps.data.preparation import Preparation
from twincaps.data.sample import Sample
from twincaps.data.source import DataSource

__all__ = [
    "Augmentation",
    "DataSource",
    "Dense",
    "Folder",
    "Glyphs",
    "Listed",
    "Mnist",
    "Omniglot",
    "Preparation",
    "Sample",
]
