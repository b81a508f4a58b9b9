"""The models that come with the package. Naming one needs no torch."""

from pathlib import Path

from twincaps.files import PathLike, expanded

WEIGHTS = Path(__file__).parents[1] / "weights"
SHIPPED = "pretrained"


def model_path(path: PathLike | None) -> Path:
    return _named(path, "pretrained.safetensors")


def network_path(name: str, path: PathLike | None) -> Path:
    """Of `line_finder` or `line_reader`."""
    return _named(path, f"{name}.safetensors")


def _named(path: PathLike | None, shipped: str) -> Path:
    return WEIGHTS / shipped if path is None or path == SHIPPED else Path(expanded(path))
