"""Make a model's references, from images or from another model's."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch.nn import functional

from twincaps.errors import TwincapsError
from twincaps.files import PathLike
from twincaps.images.decoding import ImageInput
from twincaps.images.fonts import drawn_characters
from twincaps.images.listing import images_by_class
from twincaps.images.preparation import Preparation
from twincaps.models.references import References
from twincaps.models.siamese import Siamese
from twincaps.progress import log
from twincaps.recognition.meanings import read_symbols


def read_references(classes: Mapping[str, Sequence[ImageInput]], model: Siamese) -> References:
    """A reference is named by its path, or else by its label."""
    if empty := [label for label, images in classes.items() if not images]:
        raise TwincapsError(f"Class {empty[0]!r} was given no image. Give it at least one.")
    pairs = [(label, image) for label, images in classes.items() for image in images]
    names = [
        os.fspath(image) if isinstance(image, str | os.PathLike) else label
        for label, image in pairs
    ]
    pixels, places = model.preparation.with_places(image for _, image in pairs)
    return References(
        [label for label, _ in pairs], names, pixels, places, model.embed([pixels]), {}
    )


def read_folder(
    folder: Path, model: Siamese, listed: Mapping[str, Sequence[Path]] | None = None
) -> References:
    """`listed` is its classes, if the caller has them already."""
    listed = listed or images_by_class(folder)
    labels, meanings = read_symbols(folder, listed)
    classes: dict[str, list[Path]] = {}
    for name, paths in listed.items():
        classes.setdefault(labels.get(name, name), []).extend(paths)
    return replace(read_references(classes, model), meanings=meanings)


def read_font(path: PathLike, characters: str, model: Siamese) -> References:
    pictures = drawn_characters(path, characters)
    return read_references({each: [picture] for each, picture in pictures.items()}, model)


def converted(references: References, old: Preparation, model: Siamese) -> References:
    """References that were saved for one model, resampled for another."""
    new = model.preparation
    if old.kind != new.kind or old.height * new.width != new.height * old.width:
        raise TwincapsError(
            f"The references were prepared as `{old.kind}` at {old.height}×{old.width}, and this "
            f"model needs `{new.kind}` at {new.height}×{new.width}. "
            "Enroll the original images with this model."
        )
    if old.version != new.version:
        log.warning(
            "The references were prepared by version %d, and this model has version %d. They will "
            "work, but it is better to enroll the original images with this model.",
            *(old.version, new.version),
        )
    pixels = (
        functional.interpolate(
            torch.tensor(references.pixels), new.shape[1:], mode="bilinear", antialias=True
        )
        .contiguous()
        .numpy()
    )
    return replace(references, pixels=pixels, embeddings=model.embed([pixels]))
