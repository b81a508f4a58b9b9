"""A line finder or a line reader, and its file: its weights, and how wide its layers are."""

from pathlib import Path
from typing import Any, ClassVar, TypeVar

import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from twincaps.errors import TwincapsError
from twincaps.files import PathLike, expanded, write_whole
from twincaps.formats.shipped import SHIPPED
from twincaps.formats.tensors import read_checked, stored_weights, with_checksum
from twincaps.models.model_file import MALFORMED

WEIGHTS = Path(__file__).with_name("weights")


class Network(nn.Module):
    """`architecture` has its constructor's arguments, and `version` is that of its file."""

    name: ClassVar[str]
    version: ClassVar[int] = 1
    architecture: dict[str, Any]


Kind = TypeVar("Kind", bound=Network)


def save_network(model: Network, path: PathLike, half: bool = False) -> None:
    description = {"format": model.version, **model.architecture}
    content = with_checksum(stored_weights(model, half), f"twincaps_{model.name}", description)
    write_whole(path, content)


def load_network(kind: type[Kind], path: PathLike | None = None) -> Kind:
    """On the CPU, and ready to use. With no path, the shipped one."""
    path = network_path(kind.name, path)
    advice = f"Give the model.safetensors of experiment={kind.name}."
    if not path.is_file():
        raise TwincapsError(f"There is no file {path}. {advice}")
    try:
        description, weights = read_checked(path, f"twincaps_{kind.name}", kind.version)
        del description["format"]
        return network_of(kind, description, weights)
    except (SafetensorError, OSError, *MALFORMED) as error:
        raise TwincapsError(
            f"{path} is damaged, or is no {kind.name.replace('_', ' ')} "
            f"({type(error).__name__}: {str(error)[:200]}). {advice}"
        ) from error


def network_of(kind: type[Kind], architecture: dict[str, Any], weights: dict[str, Tensor]) -> Kind:
    with torch.device("meta"):  # which takes no memory, whatever the file claims
        model = kind(**architecture)
    model.load_state_dict(weights, assign=True)
    return model.float().to(memory_format=torch.channels_last).eval()  # type: ignore[call-overload]


def network_path(name: str, path: PathLike | None) -> Path:
    """Of `line_finder` or `line_reader`."""
    return (
        WEIGHTS / f"{name}.safetensors" if path is None or path == SHIPPED else Path(expanded(path))
    )
