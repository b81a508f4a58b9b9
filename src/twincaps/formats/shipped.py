"""The models that come with the package. Naming one needs no torch."""

from pathlib import Path

from twincaps.files import PathLike

WEIGHTS = Path(__file__).parents[1] / "weights"
SHIPPED = ("pretrained", "pretrained_v1")


def model_path(path: PathLike | None) -> Path:
    name = "pretrained" if path is None else path
    return WEIGHTS / f"{name}.safetensors" if name in SHIPPED else Path(name).expanduser()
