"""Data sets, couple samplers and augmentation."""

from twincaps.data.batches.augmentation import Augmentation
from twincaps.data.batches.batch import Batch
from twincaps.data.batches.couples import Dense, Episodes, Listed
from twincaps.data.image_set import Sample
from twincaps.data.source import DataSource
from twincaps.data.sources.dataset import FromDataset
from twincaps.data.sources.folder import Folder
from twincaps.data.sources.glyphs import Glyphs
from twincaps.data.sources.mnist import Mnist
from twincaps.data.sources.omniglot import Omniglot
from twincaps.data.sources.photo_sets import Cub, MiniImageNet
from twincaps.data.sources.vinyals import OmniglotVinyals
from twincaps.images.preparation import Preparation

__all__ = [
    "Augmentation",
    "Batch",
    "Cub",
    "DataSource",
    "Dense",
    "Episodes",
    "Folder",
    "FromDataset",
    "Glyphs",
    "Listed",
    "MiniImageNet",
    "Mnist",
    "Omniglot",
    "OmniglotVinyals",
    "Preparation",
    "Sample",
]
