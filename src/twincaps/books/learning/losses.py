"""The line reader's losses, each a sum over symbols: for what is read, and for where."""

import torch
from torch import Tensor
from torch.nn import functional

from twincaps.books.reading.network import (
    BLANK,
    STRIDE,
    Columns,
    at_centres,
    kinds,
    log_chances,
    near_centres,
)
from twincaps.books.writing.degradation import LineBatch
from twincaps.books.writing.labelled_line import SPACE

NEVER = -20.0  # a logit
# The ways in which CTC reads three columns as one symbol.
PATHS = ((1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (0, 1, 1), (1, 1, 1))


def reading_loss(columns: Columns, batch: LineBatch, prototypes: Tensor) -> Tensor:
    """CTC (Graves et al. 2006). With prototypes for each line, only so many lines are read."""
    lines = len(prototypes) if prototypes.ndim == 3 else len(batch.ink)
    if not lines:
        return columns.centre.new_zeros(())
    chances = log_chances(Columns(*(own[:lines] for own in _heeded(columns, batch))), prototypes)
    _, width, count = chances.shape
    lengths = torch.bincount(batch.lines, minlength=lines)[:lines]
    targets, widths = batch.classes[batch.lines < lines] % count, lengths.new_full([lines], width)
    return functional.ctc_loss(
        chances.transpose(0, 1), targets, widths, lengths, BLANK % count, "sum", zero_infinity=True
    )


def placing_loss(columns: Columns, batch: LineBatch, first: int) -> Tensor:
    """The same near the true centres, whatever the classes, for the composed lines from `first` on.

    CTC alone would let a symbol be read anywhere near it, and its box would stray.
    """
    chances = kinds(_heeded(columns, batch))
    lines, centres, classes = (own[batch.lines >= first] for own in batch[1:4])
    blank, symbol, space = at_centres(chances, lines, centres).unbind(-1)
    read, paths = torch.where(classes[:, None] == SPACE, space, symbol), blank.new_tensor(PATHS)
    found = (read[:, None] * paths + blank[:, None] * (1 - paths)).sum(2).logsumexp(1)
    is_between = torch.zeros_like(columns.centre)
    is_between[first:] = 1
    is_between.view(-1)[near_centres(lines, centres, is_between.shape[1])] = 0
    return -found.sum() - (chances[..., 0] * is_between).sum()


def _heeded(columns: Columns, batch: LineBatch) -> Columns:
    """Where word spaces are not labelled, one counts as a blank. So does all that is ignored."""
    has_spaces = batch.has_spaces[:, None]
    centre = torch.where(
        has_spaces, columns.centre, columns.centre - functional.softplus(columns.space)
    )
    is_ignored = batch.is_ignored[:, ::STRIDE]
    space = columns.space.masked_fill(is_ignored | ~has_spaces, NEVER)
    return Columns(centre.masked_fill(is_ignored, NEVER), space, columns.embeddings)
