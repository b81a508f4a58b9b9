"""The line finder's file: its weights, and how wide its layers are."""

import json
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from twincaps.errors import TwincapsError
from twincaps.files import PathLike, write_whole
from twincaps.formats.model_file import MALFORMED, checksum, stored_weights
from twincaps.formats.shipped import line_finder_path
from twincaps.formats.versions import check_format
from twincaps.models.line_finder import LineFinder

FORMAT, KEY = 1, "twincaps_line_finder"


def save_line_finder(model: LineFinder, path: PathLike, half: bool = False) -> None:
    weights, description = stored_weights(model, half), {"format": FORMAT, **model.architecture}
    metadata = json.dumps(description | {"checksum": checksum(description, weights)})
    write_whole(path, save(weights, {KEY: metadata}))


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
    with safe_open(path, "pt") as file:
        description = json.loads(file.metadata()[KEY])
        check_format(path, description.get("format"), FORMAT)
        weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    if description["checksum"] != checksum(description, weights):
        raise ValueError("its checksum fails")
    with torch.device("meta"):  # which takes no memory, whatever the file claims
        model = LineFinder(description["widths"], description["dilations"])
    model.load_state_dict(weights, assign=True)
    return model.float().to(memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
