"""Open what the commands are given: references, and files of one page or several."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from PIL import Image

from twincaps.cli.answers import Failure, Query
from twincaps.cli.model_commands import opened
from twincaps.errors import ImageError, TwincapsError, UsageError
from twincaps.images import decoding, fonts
from twincaps.images.listing import SUFFIXES, image_files
from twincaps.recognition.enrolling import converted, read_folder, read_font
from twincaps.recognition.index import Index

Result = TypeVar("Result")


def opened_index(arguments: Namespace) -> Index:
    is_font = arguments.references.suffix.lower() in fonts.SUFFIXES
    if arguments.characters and not is_font:
        raise UsageError(f"--characters is for a font, and {arguments.references} is none.")
    if arguments.references.is_dir():
        model, _ = opened(arguments.model, arguments)
        return Index(model, read_folder(arguments.references, model))
    if not arguments.references.exists():
        raise TwincapsError(
            f"There is no {arguments.references}. Give a folder of references, or a "
            "file from `enroll`."
        )
    if is_font:
        model, _ = opened(arguments.model, arguments)
        return Index(model, read_font(arguments.references, arguments.characters or "", model))
    if arguments.references.suffix.lower() in SUFFIXES:
        raise TwincapsError(
            f"{arguments.references} is a picture, and REFERENCES is a folder with a picture of "
            "each symbol, or a file from `enroll`. If it is a chart, `twincaps cut` makes that."
        )
    saved_with, references = opened(arguments.references, arguments)
    if not references:
        raise TwincapsError(
            f"{arguments.references} is a model with no references. Pass it as --model, "
            "or `enroll` some."
        )
    if arguments.model is None:
        return Index(saved_with, references)
    model, _ = opened(arguments.model, arguments)
    return Index(model, converted(references, saved_with.preparation, model))


def picture_files(given: list[str]) -> list[str]:
    """A folder with no images stands for itself, and so fails like any file that is no image."""
    files = []
    for each in given:
        inside = [str(path) for path in image_files(Path(each))] if _is_folder(each) else []
        files += inside or [each]
    return files


def each_page(
    path: str, work: Callable[[Query, Image.Image], Result]
) -> Iterator[Result | Failure]:
    """One page may fail, and the others are still worked on."""
    try:
        if _is_folder(path):
            raise ImageError("this folder has no images")
        with decoding.opened(path) as pages:
            for number, page in enumerate(pages, 1):
                query = Query(path, number if len(pages) > 1 else None)
                try:
                    yield work(query, page())
                except ImageError as error:
                    yield Failure(query, f"{query}: {error}")
    except ImageError as error:
        yield Failure(Query(path, None), f"{path}: {error}")


def _is_folder(path: str) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path would take "" for ".", and raise on a long name)
