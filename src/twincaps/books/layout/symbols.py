"""A symbol as a picture of its own: for the model, for correlating, or as a reference."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

from twincaps.books.components import Component
from twincaps.books.layout.straightening import LinePicture
from twincaps.errors import TwincapsError
from twincaps.images.planes import Plane
from twincaps.images.preparation import Pixels, as_pixels, framed
from twincaps.models.search import Scores
from twincaps.models.siamese import Siamese

CORRELATION_SLACK = 0.08


def check_reads_ink(model: Siamese) -> None:
    if model.preparation.kind != "ink":
        raise TwincapsError(
            f"Pages need a model with the `ink` preparation, not `{model.preparation.kind}`. "
            "Use the pretrained model, or one that was fine-tuned from it."
        )


def prepared(symbols: Sequence[tuple[LinePicture, Component]], model: Siamese) -> Pixels:
    """As the model's preparation would give them, with nothing of their neighbours."""
    own = model.preparation
    inks = (line.upright(symbol.coverage(line.strength)) for line, symbol in symbols)
    frames = [framed(ink, own.height, own.width, own.version) for ink in inks]
    return as_pixels(np.array(frames, np.float32).reshape(-1, *own.shape))


def templates(pixels: Pixels) -> Scores:
    """Vectors whose dot product is the correlation of the pictures, slightly blurred."""
    step = max(1, pixels.shape[-1] // 24)
    blurred = ndimage.gaussian_filter(pixels[:, 0].astype(np.float32), step / 2, axes=(1, 2))
    flat = blurred[:, ::step, ::step].reshape(len(pixels), -1)
    flat = flat - flat.mean(1, keepdims=True)
    return np.asarray(flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-6))


def correlation_bonus(correlations: Scores) -> Scores:
    """It rises steeply near 1, where print's fine detail decides."""
    return np.asarray(-np.log(1 + CORRELATION_SLACK - correlations))


def cut_out(
    symbol: Component, strength: Plane, middle: float, height: float, transposed: bool = False
) -> Image.Image:
    """The picture is centred on the line's `middle`, so it keeps the symbol's place in the line."""
    margin = round(height / 4) + 2
    half = round(max(height, middle - symbol.top, symbol.bottom - middle)) + margin
    above = half - (round(middle) - symbol.top)
    below = 2 * half - above - symbol.height
    ink = np.pad(symbol.coverage(strength), ((above, below), (margin, margin)))
    return Image.fromarray(255 - as_pixels(ink.T if transposed else ink))
