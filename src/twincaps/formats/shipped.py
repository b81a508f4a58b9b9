"""The models that come with the package. Naming one needs no torch."""

from pathlib import Path

from twincaps.errors import UsageError
from twincaps.files import PathLike

WEIGHTS = Path(__file__).parents[1] / "weights"
SHIPPED, WITHDRAWN = "pretrained", "pretrained_v1"


def model_path(path: PathLike | None) -> Path:
    if path == WITHDRAWN:
        raise UsageError(
            f"{WITHDRAWN} is no longer shipped. Use `{SHIPPED}`, which is more accurate. Files "
            f"that were made with {WITHDRAWN} hold their own weights, and still open."
        )
    return _named(path, "pretrained.safetensors")


def network_path(name: str, path: PathLike | None) -> Path:
    """Of `line_finder` or `line_reader`."""
    return _named(path, f"{name}.safetensors")


def _named(path: PathLike | None, shipped: str) -> Path:
    return WEIGHTS / shipped if path is None or path == SHIPPED else Path(path).expanduser()
