"""The models that come with the package. Naming one needs no torch."""

from pathlib import Path

from twincaps.files import PathLike, expanded

PACKAGE = Path(__file__).parents[1]
WEIGHTS = PACKAGE / "weights"
SHIPPED = "pretrained"
MODELS = (SHIPPED, "deepcaps2")


def model_path(path: PathLike | None) -> Path:
    name = SHIPPED if path is None else path
    return WEIGHTS / f"{name}.safetensors" if name in MODELS else Path(expanded(name))
