"""What a run was given beside its model, in words. A fair comparison has these alike."""

from collections.abc import Mapping
from typing import Any

from twincaps.formats.run_folder import FOR_DRAWINGS, FOR_PHOTOS, Config, has_twin
from twincaps.privacy import file_name, without_folders


def recipe_of(config: Config, about: Mapping[str, Any]) -> dict[str, str]:
    """`about` has what the run really used, where its release recorded that."""
    found = {}
    if frame := about.get("preparation"):
        found["preparation"] = f"{frame_name(**frame)}, version {frame['version']}"
    if not has_twin(config) or "scores" in about:  # its training is not known, or not of a twin
        return found
    augmentation = about.get("augmentation", config["data"].get("augmentation", {}))
    is_photo = config["data"].get("preparation") == "photo"
    applies = {
        k: v for k, v in augmentation.items() if k not in (FOR_DRAWINGS if is_photo else FOR_PHOTOS)
    }
    return found | {
        "augmentation": _listed({key: value for key, value in applies.items() if value}) or "none",
        "couples": _part(config["couples"]),
        "loss": _part(about.get("loss") or config["loss"] or config["model"]["default_loss"]),
        "init": file_name(config.get("lost_init") or config["init"] or "none"),
    }


def frame_name(kind: str, height: int, width: int, **_: object) -> str:
    return f"{kind}, {height}×{width}"


def _part(settings: str | Config) -> str:
    if isinstance(settings, str):
        return settings
    arguments = _listed({k: v for k, v in settings.items() if not k.startswith("_")})
    return settings["_target_"].rpartition(".")[2] + f" ({arguments})" * bool(arguments)


def _listed(settings: Config) -> str:
    shown = {
        k: f"{v:g}" if isinstance(v, float) else v for k, v in without_folders(settings).items()
    }
    return ", ".join(key if value is True else f"{key} {value}" for key, value in shown.items())
