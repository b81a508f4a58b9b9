"""Accuracy among all of a folder's classes, from one reference each."""

from collections.abc import Sequence

import torch
from torch import Tensor

from twincaps import Recognizer

TURNS = 4  # each of a class's first pictures is its reference in turn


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
