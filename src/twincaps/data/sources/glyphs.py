"""Synthetic alphabets, so that everything runs with no download."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from twincaps.data.image_set import Sample
from twincaps.data.source import SPLITS, DataSource

VERSION = 1  # keys the cache: raise it when the drawings change
SIDE = 105
STROKES_IN_ALPHABET = 14

_along = np.linspace(0, 1, 14)[:, None]
BEZIER = np.array([1, 3, 3, 1]) * _along ** np.arange(4) * (1 - _along) ** np.arange(3, -1, -1)


class Glyphs(DataSource):
    """Characters of one alphabet share a stock of strokes, so they are easy to confuse."""

    synthetic = True

    def __init__(
        self,
        train_alphabets: int = 16,
        held_out_alphabets: int = 3,
        characters: int = 20,
        drawers: int = 10,
    ) -> None:
        self.train_alphabets = train_alphabets
        self.held_out_alphabets = held_out_alphabets
        self.characters = characters
        self.drawers = drawers

    def samples(self, split: str) -> list[Sample]:
        count = self.train_alphabets if split == "train" else self.held_out_alphabets
        alphabets = range(SPLITS.index(split), len(SPLITS) * count, len(SPLITS))
        return [
            Sample(
                name=f"alphabet{alphabet:03}/character{character:02}/{drawer:02}",
                label=f"alphabet{alphabet:03}/character{character:02}",
                read=partial(draw_glyph, alphabet, character, drawer),
                stamp=str(VERSION),
                group=f"alphabet{alphabet:03}",
                drawer=drawer,
            )
            for alphabet in alphabets
            for character in range(self.characters)
            for drawer in range(self.drawers)
        ]


def draw_glyph(alphabet: int, character: int, drawer: int) -> Image.Image:
    """One hand's drawing of a character: slanted, stretched and shaky. Black on white."""
    strokes = _strokes(alphabet, character)
    hand = np.random.default_rng([2, alphabet, character, drawer])
    strokes = (
        strokes + hand.normal(0, 0.07, strokes.shape) + hand.normal(0, 0.05, (len(strokes), 1, 2))
    )
    points = BEZIER @ strokes @ (np.eye(2) + hand.normal(0, 0.1, (2, 2)))
    points -= (points.min((0, 1)) + points.max((0, 1))) / 2
    points *= SIDE * hand.uniform(0.25, 0.4) / np.abs(points).max()
    points += SIDE / 2 + hand.uniform(-5, 5, 2)
    page = Image.new("L", (SIDE, SIDE), 255)
    pen, width = ImageDraw.Draw(page), int(hand.integers(2, 4))
    for stroke in points:
        pen.line(stroke.ravel().tolist(), fill=0, width=width)
    return page


def _strokes(alphabet: int, character: int) -> NDArray[np.float64]:
    """The control points of a character's curves: (strokes, 4, 2)."""
    stock = np.random.default_rng([0, alphabet]).uniform(-1, 1, (STROKES_IN_ALPHABET, 4, 2))
    design = np.random.default_rng([1, alphabet, character])
    chosen = design.choice(STROKES_IN_ALPHABET, design.integers(2, 5), replace=False)
    return stock[chosen] + design.normal(0, 0.25, (len(chosen), 1, 2))
