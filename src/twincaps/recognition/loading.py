"""Open references, whether they are a folder, a font or a file from `enroll`."""

from pathlib import Path

import torch

from twincaps.errors import TwincapsError, UsageError
from twincaps.files import PathLike
from twincaps.images import fonts
from twincaps.images.listing import SUFFIXES
from twincaps.models.model_file import load_contents, load_model
from twincaps.models.siamese import Siamese
from twincaps.progress import log
from twincaps.recognition.enrolling import converted, read_folder, read_font
from twincaps.recognition.index import Index


def load_references(
    path: Path,
    characters: str | None,
    model_path: PathLike | None,
    device: torch.device,
    trust: bool,
) -> Index:
    def given_model() -> Siamese:
        return load_model(model_path, trust).to(device)

    is_font = path.suffix.lower() in fonts.SUFFIXES
    if characters and not is_font:
        raise UsageError(f"--characters is for a font, and {path} is none.")
    if path.is_dir():
        return Index(model := given_model(), read_folder(path, model))
    if not path.exists():
        raise TwincapsError(
            f"There is no {path}. Give a folder of references, or a file from `enroll`."
        )
    if is_font:
        return Index(model := given_model(), read_font(path, characters or "", model))
    if path.suffix.lower() in SUFFIXES:
        raise TwincapsError(
            f"{path} is a picture, and REFERENCES is a folder with a picture of "
            "each symbol, or a file from `enroll`. If it is a chart, `twincaps cut` makes that."
        )
    saved_with, references, adaptation = load_contents(path, trust)
    if not references:
        raise TwincapsError(
            f"{path} is a model with no references. Pass it as --model, or `enroll` some."
        )
    if model_path is None:
        return Index(saved_with.to(device), references, adaptation)
    if adaptation:
        log.warning(
            "What %s learnt from unlabelled pictures belongs to its own model, and is not used. "
            "Leave out --model to use it.",
            path,
        )
    return Index(model := given_model(), converted(references, saved_with.preparation, model))
