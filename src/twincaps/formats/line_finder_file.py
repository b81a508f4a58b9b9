"""The line finder's file: its weights, and how wide its layers are."""

from pathlib import Path

import torch
from safetensors import SafetensorError

from twincaps.errors import TwincapsError
from twincaps.files import PathLike, write_whole
from twincaps.formats.model_file import MALFORMED
from twincaps.formats.shipped import line_finder_path
from twincaps.formats.tensors import read_checked, stored_weights, with_checksum
from twincaps.models.line_finder import LineFinder

FORMAT, KEY = 1, "twincaps_line_finder"


def save_line_finder(model: LineFinder, path: PathLike, half: bool = False) -> None:
    description = {"format": FORMAT, **model.architecture}
    write_whole(path, with_checksum(stored_weights(model, half), KEY, description))


def load_line_finder(path: PathLike | None = None) -> LineFinder:
    """On the CPU, and ready to use. With no path, the shipped one."""
    path = line_finder_path(path)
    if not path.is_file():
        raise TwincapsError(
            f"There is no file {path}. Give the model.safetensors of experiment=line_finder."
        )
    try:
        return _read(path)
    except (SafetensorError, OSError, *MALFORMED) as error:
        raise TwincapsError(
            f"{path} is damaged, or is no line finder ({type(error).__name__}: "
            f"{str(error)[:200]}). Give the model.safetensors of experiment=line_finder."
        ) from error


def _read(path: Path) -> LineFinder:
    description, weights = read_checked(path, KEY, FORMAT)
    with torch.device("meta"):  # which takes no memory, whatever the file claims
        model = LineFinder(description["widths"], description["dilations"])
    model.load_state_dict(weights, assign=True)
    return model.float().to(memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
