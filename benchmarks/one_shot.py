"""Accuracy among all of a folder's classes, from one reference each."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from twincaps import Recognizer
from twincaps.data import Sample
from twincaps.data.cache import prepare_samples
from twincaps.data.image_set import ImageSet
from twincaps.images.listing import images_by_class
from twincaps.models import Siamese
from twincaps.progress import warn_of

TURNS = 4  # each of a class's first pictures is its reference in turn


def prepared_folder(folder: Path, model: Siamese) -> ImageSet:
    classes = images_by_class(folder)
    samples = [Sample.of_file(path, label) for label, paths in classes.items() for path in paths]
    images, skipped = prepare_samples(samples, model.preparation)
    warn_of("Left out", skipped)
    return images


def accuracy(
    recognizer: Recognizer, references: Sequence[Tensor], queries: Sequence[Tensor]
) -> float:
    """Both have the embeddings of each class."""
    truth = torch.tensor([place for place, own in enumerate(queries) for _ in own])
    scores = recognizer.score(torch.cat(list(queries)), torch.cat(list(references)))
    return float((scores.argmax(1) == truth).float().mean())


def accuracy_by_turns(recognizer: Recognizer, classes: Sequence[Tensor]) -> float:
    turns = range(min(TURNS, *map(len, classes)))
    return sum(
        accuracy(
            recognizer,
            [own[turn, None] for own in classes],
            [own[torch.arange(len(own)) != turn] for own in classes],
        )
        for turn in turns
    ) / len(turns)
