"""A drawing as another pen, or a poor scan, would give it. Shapes: (images, 1, height, width)."""

import torch
from torch import Tensor

from twincaps.data.batches.warping import centres, smooth_fields

FINEST_BLUR, WIDEST_BLUR = 0.018, 0.08  # of half the frame
FEWEST_PIXELS, MOST_PIXELS = 15, 30


def roughened(drawings: Tensor, dice: Tensor, share: float) -> Tensor:
    """Blur, then a threshold that varies over the picture. An uneven blur makes a broad nib."""
    chosen, width, nib, level = dice[:, :4, None, None].split(1, 1)
    blur = FINEST_BLUR * (WIDEST_BLUR / FINEST_BLUR) ** width
    nib = (nib - 0.5).exp()
    rows, columns = (
        _blurring(pixels, spread)
        for pixels, spread in zip(drawings.shape[-2:], (blur * nib, blur / nib), strict=True)
    )
    blurred = _as_dark_as_one(rows @ drawings @ columns.mT, drawings)
    field = smooth_fields(dice[:, 4:], 1, *drawings.shape[-2:])
    threshold = (0.42 + 0.4 * level) * (1 + 0.6 * field)
    sharpness = 1 + blur * drawings.shape[-1] * 0.8
    rough = ((blurred - threshold) * sharpness + 0.5).clamp(0, 1).minimum(blurred * 4)
    return torch.where(chosen < share, rough, drawings)


def coarsened(drawings: Tensor, dice: Tensor, share: float) -> Tensor:
    """Down to a few pixels and back."""
    chosen, size = dice[:, :, None, None].split(1, 1)
    pitch = 2 / (FEWEST_PIXELS + (MOST_PIXELS - FEWEST_PIXELS) * size)
    rows, columns = (_down_and_up(pixels, pitch) for pixels in drawings.shape[-2:])
    coarse = _as_dark_as_one(rows @ drawings @ columns.mT, drawings)
    return torch.where(chosen < share, (1.3 * coarse - 0.3).clamp(0, 1), drawings)


def _blurring(pixels: int, spread: Tensor) -> Tensor:
    places = centres(pixels, spread.device)
    # Without the floor, the far weights are subnormal, which slows a CPU a hundredfold.
    return (-((places[:, None] - places) / spread).square() / 2).clamp(min=-20).softmax(-1)


def _down_and_up(pixels: int, pitch: Tensor) -> Tensor:
    coarse = torch.arange(MOST_PIXELS + 1, device=pitch.device) * pitch - 1
    tents = (1 - (centres(pixels, pitch.device)[:, None] - coarse).abs() / pitch).clamp(min=0)
    return tents @ (tents / tents.sum(-2, keepdim=True).clamp(min=1e-6)).mT


def _as_dark_as_one(blurred: Tensor, drawings: Tensor) -> Tensor:
    """Scaled so that it averages 1 along the strokes."""
    ink, along = (each.sum((-2, -1), keepdim=True) for each in (drawings, blurred * drawings))
    return blurred * ink / along.clamp(min=1e-6)
