"""What a network makes of an alphabet before it has learnt the book."""

from collections.abc import Sequence
from itertools import cycle

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from twincaps.books.learning.sample import spread_out
from twincaps.books.reading.network import STRIDE, UNKNOWN_COSINE, LineReader
from twincaps.books.reading.peaks import columns_of
from twincaps.books.writing.composing import Random
from twincaps.books.writing.glyphs import Glyph
from twincaps.books.writing.training_set import TrainingSet

UNLIKE = 0.6  # a glyph with no greater cosine to any class is of none
MOST_TURNED = 80  # glyphs


def first_prototypes(
    network: LineReader, training_set: TrainingSet, texts: Sequence[str | None], random: Random
) -> Tensor:
    """Each class's mean embedding in composed lines, with the prototype of its character.

    A symbol that looks nothing like its character, as in a cipher, takes nothing from that.
    """
    pairs = [(n, glyph) for n, own in enumerate(training_set.glyphs) for glyph in own[:8]]
    classes = torch.tensor([number for number, _ in pairs], dtype=torch.long)
    embeddings = _embedded(network, training_set, [glyph for _, glyph in pairs], random)
    seen = functional.normalize(
        torch.zeros(len(texts), network.dimensions).index_add(0, classes, embeddings)
    )
    codes = torch.tensor([ord(text) if text and len(text) == 1 else 0 for text in texts])
    known = functional.normalize(
        network.prototypes_of(codes.to(network.head.bias.device)).detach().cpu()
    )
    is_apt = ((seen * known).sum(1) > UNKNOWN_COSINE) | ~seen.any(1)
    noise = torch.from_numpy(random.normal(0, 1e-3, seen.shape)).float()  # for one with neither
    return functional.normalize(seen + known * is_apt[:, None] + noise)


def unknown_glyphs(
    network: LineReader, training_set: TrainingSet, prototypes: Tensor, random: Random
) -> list[Glyph]:
    """The references, turned and mirrored, where that makes them unlike every class.

    A network that saw only the classes would take any symbol for one of them.
    """
    upright = spread_out([own[0] for own in training_set.glyphs if own], MOST_TURNED)
    turned = [glyph.turned(way) for glyph in upright for way in Image.Transpose]
    cosines = _embedded(network, training_set, turned, random) @ prototypes.T
    return [glyph for glyph, own in zip(turned, cosines, strict=True) if own.max() < UNLIKE]


def _embedded(
    network: LineReader, training_set: TrainingSet, glyphs: list[Glyph], random: Random
) -> Tensor:
    """Each is written a few times, among others."""
    order = [place for _ in range(3) for place in random.permutation(len(glyphs)).tolist()]
    symbols, left = (
        cycle((place, glyphs[place]) for place in order),
        min(len(order) * 4 // 3, len(glyphs) + 1000),
    )
    sums = torch.zeros(len(glyphs), network.dimensions)
    while left > 0:
        line = training_set.composed_line(symbols, 1024, random)
        is_whole = (line.classes >= 0) & (line.centres > 4) & (line.centres < line.width - 4)
        columns = torch.from_numpy(line.centres[is_whole] / STRIDE).long()
        embeddings = columns_of(network, [line.ink])[0].embeddings[columns]
        sums.index_add_(0, torch.from_numpy(line.classes[is_whole]), embeddings)
        left -= is_whole.sum() + 1
    return functional.normalize(sums)
