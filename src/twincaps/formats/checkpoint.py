"""Checkpoint files: written whole, versioned, and read without running any code."""

import io
from pathlib import Path
from pickle import PickleError
from typing import Any

import torch

from twincaps.errors import TwincapsError
from twincaps.files import write_whole
from twincaps.formats.versions import check_format

FORMAT = 1
BEST, LAST = Path("checkpoints/best.ckpt"), Path("checkpoints/last.ckpt")
UNREADABLE = (OSError, RuntimeError, EOFError, LookupError, ValueError, AttributeError, PickleError)


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        checkpoint: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
        check_format(path, checkpoint.get("twincaps_format"), FORMAT)
    except UNREADABLE as error:
        raise TwincapsError(
            f"The checkpoint {path} is missing or damaged. Restore it, or delete "
            f"{path.parent} to train this run from the start."
        ) from error
    return checkpoint


def write_checkpoint(path: Path, checkpoint: dict[str, Any]) -> None:
    content = io.BytesIO()
    torch.save(checkpoint | {"twincaps_format": FORMAT}, content)
    write_whole(path, content.getvalue())
