"""The export guide's steps, followed to the letter, give the preparation's own pixels."""

import re

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.spatial import KDTree

from tests.support.harness import ROOT
from twincaps.data import Preparation

GUIDE = " ".join((ROOT / "docs/guides/export.md").read_text().split())
SIDE = 48


def number(pattern):
    return float(re.search(pattern.replace("#", r"([\d.]+)"), GUIDE)[1])


def moments(ink):
    places = np.indices(ink.shape).reshape(2, -1) + 0.5
    variances = np.cov(places, aweights=ink.ravel(), bias=True).diagonal()
    return np.average(places, 1, ink.ravel()), np.sqrt(variances.mean() + 1 / 12)


def widened(ink):
    pen = 2 * ink.sum() / np.hypot(*np.gradient(ink)).sum()
    shortfall = number("finer than # spreads") * moments(ink)[1] - pen
    if shortfall <= 0:
        return ink
    inked = KDTree(np.argwhere(ink >= number("nearest one of # or more")))
    distance = inked.query(np.indices(ink.shape).transpose(1, 2, 0))[0]
    return np.maximum(ink, np.minimum(shortfall / 2 + 1 - distance, 1))


def framed(ink, version):
    (row, column), spread = moments(ink)
    half = number("half-width of # spreads") * spread
    if version > 1:
        inked = np.argwhere(ink)
        first, last = inked.min(0), inked.max(0) + 1
        half = max(half, *(last - first) / 2)
        row, column = np.clip((row, column), last - half, first + half)
    box = (column - half, row - half, column + half, row + half)
    square = Image.fromarray(ink.astype(np.float32)).resize((SIDE, SIDE), Image.BILINEAR, box)
    return np.asarray(square) * 255


@pytest.mark.parametrize(("pen", "is_fine"), [(1, True), (3, True), (12, False)])
@pytest.mark.parametrize("version", [1, 2])
def test_the_steps_give_the_same_pixels(pen, is_fine, version):
    drawing = Image.new("L", (260, 240), 255)
    ImageDraw.Draw(drawing).line([(90, 80), (170, 95), (110, 160), (150, 150)], 0, pen)
    ImageDraw.Draw(drawing).line([(150, 150), (150, 215)], 0, max(1, pen // 4))  # sticks out
    ink = 1 - np.asarray(drawing) / 255
    (expected,) = Preparation("ink", SIDE, SIDE, version)(drawing)
    np.testing.assert_allclose(framed(widened(ink), version), expected, atol=1)
    assert (np.abs(framed(ink, version) - expected).max() > 50) == is_fine
