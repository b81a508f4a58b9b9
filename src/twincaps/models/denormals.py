"""Count numbers below 1e-38 as zero, since an Intel processor is very slow with them."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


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
