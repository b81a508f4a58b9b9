"""Checkpoint files: written whole, versioned, and read without running any code."""

import io
from pathlib import Path
from pickle import PickleError
from typing import Any
from zipfile import BadZipFile, ZipFile

import torch

from twincaps.errors import TwincapsError
from twincaps.files import write_whole
from twincaps.formats.header import check_format
from twincaps.formats.run_folder import BEST, LAST

FORMAT = 1
UNREADABLE = (OSError, RuntimeError, EOFError, LookupError, ValueError, AttributeError, BadZipFile)


def saved_step(folder: Path) -> int:
    """How far the run in this folder has got."""
    return int(read_checkpoint(folder / LAST)["global_step"]) if (folder / LAST).exists() else 0


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        # torch writes a checksum for each tensor, and never reads it.
        with ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise BadZipFile(damaged)
        checkpoint: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
        check_format(path, checkpoint.get("twincaps_format"), FORMAT)
    except PickleError as error:
        raise TwincapsError(
            f"The checkpoint {path} holds objects that only running code could rebuild. Have each "
            "callback, loss and scheduler keep only tensors and plain values in its state_dict."
        ) from error
    except UNREADABLE as error:
        other = path.with_name((BEST if path.name == LAST.name else LAST).name)
        offer = f"copy {other} over it to go on from there, " if other.exists() else ""
        raise TwincapsError(
            f"The checkpoint {path} is missing or damaged. Restore it, {offer}or delete "
            f"{path.parent} to train this run from the start."
        ) from error
    return checkpoint


def write_checkpoint(path: Path, checkpoint: dict[str, Any]) -> None:
    content = io.BytesIO()
    torch.save(checkpoint | {"twincaps_format": FORMAT}, content)
    write_whole(path, content.getvalue())
