"""Choose the hardware that a model runs on."""

import torch

from twincaps.errors import UsageError


def pick_device(name: str | torch.device | None = None) -> torch.device:
    """With no name, a GPU if there is one."""
    if name in (None, "auto"):
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device("cuda" if name == "gpu" else name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UsageError(
            f"There is no usable device {name!r} here. Use cpu, or cuda with a GPU "
            "and a CUDA build of torch."
        ) from error
    return device


def has_fast_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32, so ask for the instructions themselves."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
