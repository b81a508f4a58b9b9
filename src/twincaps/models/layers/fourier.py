"""A convolution in the frequency domain, where each pixel takes 2 products, not kernel²."""

import math
from functools import lru_cache

import torch
from torch import Tensor


def fourier_saving(maps: Tensor, weight: Tensor, padding: int) -> float:
    """How many times fewer products it needs than the direct sum, transforms included."""
    (batch, channels, height, width), (outputs, _, kernel, _) = maps.shape, weight.shape
    pixels = math.prod(side + 2 * padding - kernel + 1 for side in (height, width))
    frequencies = ((height + padding) // 2 + 1) * (width + padding)
    each = 4 * channels * outputs * (batch + kernel)
    each += batch * (channels + outputs) * (4 * width + 2 * height)
    return batch * pixels * weight.numel() / (frequencies * each)


def fourier_convolution(maps: Tensor, weight: Tensor, padding: int) -> Tensor:
    """Each transform is a matrix product, which beats an FFT at these sizes and has bfloat16.

    One row of frequencies is worked out at a time, so that it stays in the processor's cache.
    """
    (batch, channels, height, width), (outputs, _, kernel, _) = maps.shape, weight.shape
    down, across = (_bases(side, kernel, padding, weight.dtype) for side in (height, width))
    rows = []
    for x, w in zip(
        _half_spectrum(maps.permute(2, 3, 0, 1), down.of_maps),
        _half_spectrum(weight.permute(2, 3, 1, 0), down.of_kernel),
        strict=True,
    ):
        a, b = ((part @ x).unflatten(1, (batch, channels)) for part in across.of_maps_row)
        c, d = ((part @ w).unflatten(1, (channels, outputs)) for part in across.of_kernel_row)
        real, imaginary = (a @ c).baddbmm_(b, d), (b @ c).baddbmm_(a, d, alpha=-1)
        back = across.to_row
        rows.append(torch.addmm(back[0] @ real.flatten(1), back[1], imaginary.flatten(1)))
    found = down.to_maps @ torch.stack(rows).view(2 * len(rows), -1)
    found = found.view(len(found), -1, batch, outputs).permute(2, 3, 0, 1)
    return found.contiguous(memory_format=torch.channels_last)


def _half_spectrum(planes: Tensor, basis: Tensor) -> Tensor:
    """(height, width, m, n) -> (frequencies, real and imaginary parts of each column, m * n)."""
    return (basis @ planes.flatten(1)).view(len(basis) // 2, 2 * planes.shape[1], -1)


class _Bases:
    """The discrete Fourier transforms along one axis, as real matrices."""

    def __init__(self, side: int, kernel: int, padding: int, dtype: torch.dtype) -> None:
        # The transform wraps around, so one band of zeros pads both ends.
        period = max(side + padding, kernel)
        frequencies = torch.arange(period, dtype=torch.float64)

        def waves(first: int, count: int) -> Tensor:
            angles = torch.outer(frequencies, torch.arange(first, first + count).double())
            return torch.exp(-2j * math.pi / period * angles)

        def by_pairs(matrix: Tensor) -> Tensor:
            return torch.stack([matrix.real, matrix.imag], 1).flatten(0, 1).to(dtype)

        def on_pairs(matrix: Tensor) -> Tensor:
            real, imaginary = matrix.real, matrix.imag
            parts = torch.cat([real, -imaginary], 1), torch.cat([imaginary, real], 1)
            return torch.stack(parts).to(dtype)

        maps, taps = waves(padding, side) / period**0.5, waves(0, kernel)
        results = waves(0, side + 2 * padding - kernel + 1) / period**0.5
        # A real picture's negative frequencies mirror the positive ones, which so count twice.
        half = period // 2 + 1
        counts = 1 + (2 * frequencies[:half, None] % period > 0)
        self.of_maps, self.of_kernel = by_pairs(maps[:half]), by_pairs(taps[:half])
        self.to_maps = by_pairs(counts * results[:half]).T
        self.of_maps_row, self.of_kernel_row = on_pairs(maps), on_pairs(taps)
        self.to_row = on_pairs(results).mT


@lru_cache(maxsize=32)
def _bases(side: int, kernel: int, padding: int, dtype: torch.dtype) -> _Bases:
    with torch.inference_mode(False):  # training may use what validation cached
        return _Bases(side, kernel, padding, dtype)
