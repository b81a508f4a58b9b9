"""Choose the hardware that a model runs on, and get the best out of a CPU."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import torch

from twincaps.errors import TwincapsError, UsageError

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def pick_device(name: str | torch.device | None = None) -> torch.device:
    """With no name, a GPU if there is one."""
    if name in (None, "auto"):
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device("cuda" if name == "gpu" else name)
        if device.type == "cuda" and (device.index or 0) < torch.cuda.device_count():
            check_gpu(device)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UsageError(
            f"There is no usable device {name!r} here. Use cpu, or cuda with a GPU "
            "and a CUDA build of torch."
        ) from error
    return device


def check_gpu(device: torch.device) -> None:
    """torch finds a card that its build has no kernels for, or whose driver is too old for it."""
    try:
        ones = torch.ones(8, 8, device=device)
        (ones @ ones).sum().item()
    except RuntimeError as error:
        card = "This GPU"
        with suppress(RuntimeError):  # with an old driver, not even the name can be read
            card = torch.cuda.get_device_name(device)
        release = torch.__version__.split("+")[0]
        raise TwincapsError(
            f"{card} cannot run this build of torch, {torch.__version__} for CUDA "
            f"{torch.version.cuda}: {str(error).strip().splitlines()[0]}\n"
            f"Older cards and drivers need the CUDA 12.6 build: pip install --force-reinstall "
            f"torch=={release} --index-url https://download.pytorch.org/whl/cu126\n"
            "To do without the GPU, use trainer=cpu or --device cpu."
        ) from error


def has_fast_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32, so ask for the instructions themselves."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def fast_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, has_fast_bfloat16(device))


def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, which then zeroes it anew at every step.

    That is up to a fifth of a step on the CPU. It holds for the process, so only jobs ask for it.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """Adam's mean gradient of a dead unit decays to such a number, and rounding holds it there.

    They can make koch's steps half as long again. A thread takes the setting when it starts, so
    enter this before torch's first large operation.
    """
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
