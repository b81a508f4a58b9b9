"""Layers with the parameters and results of torch's own, which take a shorter road on a CPU.

On a GPU, and in an exported or compiled graph, they are torch's own.
"""

from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from twincaps.models.layers.fourier import fourier_convolution, fourier_saving

MIN_FOURIER_SAVING = 2.2  # its products are small, and run at about half of the library's pace
MIN_FOURIER_SAVING_WITH_AMX = 5.0  # which speeds the library's large products most
MAX_ROW_CHANNELS = 32  # what one AMX tile holds
MIN_PHASE_WORK = 2048  # images times channels; below it, copying the weights costs too much
CACHED_IMAGES = 4


def runs_eagerly_on_cpu(tensor: Tensor) -> bool:
    return tensor.is_cpu and not torch.compiler.is_compiling()


def runs_in_bfloat16(tensor: Tensor) -> bool:
    kind = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else tensor.dtype
    return kind == torch.bfloat16


class Convolution(nn.Conv2d):
    """A square kernel, with one stride and one padding for both axes."""

    def __init__(
        self,
        channels: int,
        outputs: int,
        kernel: int,
        stride: int = 1,
        padding: int = 0,
        bias: bool = True,
    ) -> None:
        super().__init__(channels, outputs, kernel, stride, padding, bias=bias)

    def forward(self, maps: Tensor) -> Tensor:
        kernel, stride, padding = self.kernel_size[0], self.stride[0], int(self.padding[0])
        if not runs_eagerly_on_cpu(maps) or maps.ndim != 4:
            return super().forward(maps)
        bfloat16 = runs_in_bfloat16(maps)
        if bfloat16 and kernel <= 3:  # the library is at its best here
            return super().forward(maps)
        amx = bfloat16 and torch.cpu._is_amx_tile_supported()  # Intel's matrix unit
        if amx and stride == 1 and not padding and self.in_channels * kernel <= MAX_ROW_CHANNELS:
            return row_convolution(maps.bfloat16(), self.weight, self.bias)
        if amx and stride > 1:
            return patch_convolution(maps.bfloat16(), self.weight, self.bias, stride, padding)
        least = MIN_FOURIER_SAVING_WITH_AMX if amx else MIN_FOURIER_SAVING
        if stride == 1 and fourier_saving(maps, self.weight, padding) >= least:
            found = fourier_convolution(maps, self.weight, padding)
        elif kernel > 2 * stride > 2 and not padding and maps.shape[:2].numel() >= MIN_PHASE_WORK:
            found = phase_convolution(maps, self.weight, stride)
        else:
            return super().forward(maps)
        if self.bias is None:
            return found
        return found.add_(self.bias.to(found.dtype)[:, None, None])  # mixed types would copy it


def row_convolution(maps: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Each row of the kernel becomes channels, since one channel leaves a matrix unit idle."""
    windows = maps.unfold(3, weight.shape[3], 1).permute(0, 2, 3, 1, 4).contiguous().flatten(3)
    columns = weight.transpose(2, 3).contiguous().flatten(1, 2)[..., None]
    return functional.conv2d(windows.permute(0, 3, 1, 2), columns, bias)


def patch_convolution(
    maps: Tensor, weight: Tensor, bias: Tensor | None, stride: int, padding: int
) -> Tensor:
    """One product with every patch. A stride keeps them few, and it fills a matrix unit."""
    pixels = maps.permute(0, 2, 3, 1)
    if padding:
        pixels = functional.pad(pixels, (0, 0, *4 * [padding]))
    patches = _Patches.apply(pixels, weight.shape[2], stride).flatten(3)
    kernels = weight.permute(0, 2, 3, 1).flatten(1).to(maps.dtype)
    found = functional.linear(patches, kernels, bias).permute(0, 3, 1, 2)
    return found.clone()  # a ReLU in place on a view has a slow gradient


class _Patches(torch.autograd.Function):
    """`unfold` on both axes, whose own gradient is summed one number at a time."""

    @staticmethod
    def forward(context: Any, pixels: Tensor, kernel: int, stride: int) -> Tensor:
        context.shape, context.stride = pixels.shape, stride
        return _patches(pixels, kernel, stride).contiguous()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        kernel, stride = gradient.shape[3], context.stride
        pixels = gradient.new_zeros(context.shape)
        patches = _patches(pixels, kernel, stride)
        # The patches overlap, but their blocks of one stride do not.
        blocks = [slice(start, start + stride) for start in range(0, kernel, stride)]
        for rows, columns in product(blocks, repeat=2):
            patches[..., rows, columns, :].add_(gradient[..., rows, columns, :])
        return pixels, None, None


def _patches(pixels: Tensor, kernel: int, stride: int) -> Tensor:
    """A view of shape (batch, rows, columns, kernel, kernel, channels)."""
    return pixels.unfold(1, kernel, stride).unfold(2, kernel, stride).movedim(3, 5)


def phase_convolution(maps: Tensor, weight: Tensor, stride: int) -> Tensor:
    """A large kernel with a stride, which the library is slow at, as a sum of small ones."""
    height, width = (side - (side - weight.shape[2]) % stride for side in maps.shape[2:])
    phases = _Phases.apply(maps[:, :, :height, :width], stride), _Phases.apply(weight, stride)
    first, *others = map(functional.conv2d, *phases)
    exact = first.to(torch.promote_types(first.dtype, torch.float32))
    return sum(others, exact).to(first.dtype)


class _Phases(torch.autograd.Function):
    """Each `[..., i::stride, j::stride]`. Plain slices would each get a gradient of full size."""

    @staticmethod
    def forward(context: Any, whole: Tensor, stride: int) -> tuple[Tensor, ...]:
        context.shape, context.stride = whole.shape, stride
        phases = _phases(whole, stride)
        return tuple(phase.contiguous(memory_format=torch.channels_last) for phase in phases)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        kind = gradients[0].dtype
        whole = torch.empty(context.shape, dtype=kind, memory_format=torch.channels_last)
        for phase, gradient in zip(_phases(whole, context.stride), gradients, strict=True):
            phase.copy_(gradient)
        return whole, None


def _phases(whole: Tensor, stride: int) -> list[Tensor]:
    return [whole[..., i::stride, j::stride] for i, j in product(range(stride), repeat=2)]


class CachedStart(nn.Sequential):
    """Its first three layers take a few images at a time, so that their maps stay in the cache."""

    def forward(self, images: Tensor) -> Tensor:
        if not runs_eagerly_on_cpu(images):
            return super().forward(images)
        first, second, third, *others = self
        maps = torch.cat([third(second(first(few))) for few in images.split(CACHED_IMAGES)])
        for layer in others:
            maps = layer(maps)
        return maps


@torch.no_grad()
def output_shape(module: nn.Module, *input_shape: int) -> torch.Size:
    """What `module` makes of one input, without the batch axis."""
    was_training = module.training
    shape: torch.Size = module.eval()(torch.zeros(1, *input_shape)).shape[1:]
    module.train(was_training)
    return shape
