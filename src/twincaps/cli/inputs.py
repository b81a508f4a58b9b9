"""Open what the commands are given: references, and files of one page or several."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from PIL import Image

from twincaps.cli.answers import Failure, Query
from twincaps.cli.model_commands import opened
from twincaps.data.layouts.files import is_xml
from twincaps.errors import ImageError, OutputRefused, TwincapsError, UsageError
from twincaps.files import PathLike
from twincaps.formats.outputs import Outputs
from twincaps.formats.shipped import model_path
from twincaps.images import decoding, fonts
from twincaps.images.listing import SUFFIXES, image_files, natural_order
from twincaps.models.devices import pick_device
from twincaps.recognition.enrolling import converted, read_folder, read_font
from twincaps.recognition.index import Index
from twincaps.recognition.meanings import FILE_NAME

if TYPE_CHECKING:  # `predict` does not wait for these
    from twincaps.pages.transcribing import Scan, Segmenter

Result = TypeVar("Result")
Page = TypeVar("Page")

PAGE_COPY = ".page.png"  # the picture that a page's XML names, where its own file will not do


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


def input_files(arguments: Namespace, index: Index) -> list[PathLike]:
    """Those that `opened_index` read."""
    given = [model_path(arguments.model), arguments.references, arguments.references / FILE_NAME]
    return [*given, *index.references.names]


def picture_files(given: list[str]) -> list[str]:
    """A folder with no images stands for itself, and so fails like any file that is no image."""
    outputs = cache(Outputs)

    def is_our_copy(path: Path) -> bool:
        """So that a command that writes among its pictures can run again."""
        return path.name.endswith(PAGE_COPY) and outputs(path.parent).is_ours(path.name)

    files = []
    for each in given:
        inside = image_files(Path(each)) if _is_folder(each) else []
        files += [str(path) for path in inside if not is_our_copy(path)] or [each]
    return files


def page_paths(given: list[str]) -> list[str]:
    """As `picture_files`, but a folder that has only PAGE or ALTO files stands for those."""
    paths = []
    for each in picture_files(given):
        inside = filter(is_xml, Path(each).iterdir()) if _is_folder(each) else []
        paths += sorted(map(str, inside), key=natural_order) or [each]
    return paths


def opened_segmenter(arguments: Namespace) -> "Segmenter":
    from twincaps.formats.network_file import load_network
    from twincaps.models.line_finder import LineFinder
    from twincaps.pages.transcribing import Segmenter

    finder = load_network(LineFinder, arguments.line_finder).to(pick_device(arguments.device))
    return Segmenter(finder, arguments.direction)


def each_scan(path: str, work: Callable[[Query, "Scan"], Result]) -> Iterator[Result | Failure]:
    from twincaps.pages.transcribing import opened_scans

    return _each(path, opened_scans, work)


def each_page(
    path: str, work: Callable[[Query, Image.Image], Result]
) -> Iterator[Result | Failure]:
    return _each(path, decoding.opened, work)


def _each(
    path: str,
    opened: Callable[[str], AbstractContextManager[list[Callable[[], Page]]]],
    work: Callable[[Query, Page], Result],
) -> Iterator[Result | Failure]:
    """One page may fail, and the others are still worked on."""
    try:
        if _is_folder(path):
            raise ImageError("this folder has no images")
        with opened(path) as pages:
            for number, page in enumerate(pages, 1):
                query = Query(path, number if len(pages) > 1 else None)
                try:
                    yield work(query, page())
                except (ImageError, OutputRefused) as error:
                    yield Failure(query, f"{query}: {error}")
    except ImageError as error:
        yield Failure(Query(path, None), f"{path}: {error}")


def _is_folder(path: str) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path would take "" for ".", and raise on a long name)
