"""Open what the commands are given: references, and files of one page or several."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, TypeVar

from PIL import Image

from twincaps.cli.answers import Failure, Query
from twincaps.errors import ImageError, OutputRefused, UsageError
from twincaps.files import PathLike
from twincaps.formats.picture_files import is_folder
from twincaps.formats.reader_file import is_reader
from twincaps.formats.shipped import model_path
from twincaps.images import decoding
from twincaps.models.devices import pick_device
from twincaps.recognition.index import Index
from twincaps.recognition.meanings import FILE_NAME
from twincaps.recognition.opening import opened_references

if TYPE_CHECKING:  # `predict` does not wait for these
    from twincaps.pages.scans import Scan, Segmenter

Result = TypeVar("Result")
Page = TypeVar("Page")


def opened_index(arguments: Namespace) -> Index:
    if is_reader(arguments.references):
        raise UsageError(
            f"{arguments.references} is a reader, which reads whole lines. Give it to "
            "`transcribe`, or give references here."
        )
    device = pick_device(arguments.device)
    return opened_references(
        arguments.references, arguments.characters, arguments.model, device, arguments.trust
    )


def input_files(arguments: Namespace, index: Index) -> list[PathLike]:
    """Those that `opened_index` read."""
    given = [model_path(arguments.model), arguments.references, arguments.references / FILE_NAME]
    return [*given, *index.references.names]


def opened_segmenter(arguments: Namespace) -> "Segmenter":
    from twincaps.formats.network_file import load_network
    from twincaps.models.line_finder import LineFinder
    from twincaps.pages.scans import Segmenter

    finder = load_network(LineFinder, arguments.line_finder).to(pick_device(arguments.device))
    return Segmenter(finder, arguments.direction)


def each_scan(path: str, work: Callable[[Query, "Scan"], Result]) -> Iterator[Result | Failure]:
    from twincaps.pages.scans import opened_scans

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
        if is_folder(path):
            raise ImageError("this folder has no images")
        with opened(path) as pages:
            for number, page in enumerate(pages, 1):
                query = Query(path, number if len(pages) > 1 else None)
                try:
                    yield work(query, page())
                except (ImageError, OutputRefused) as error:
                    yield Failure(query, f"{query}: {error}", isinstance(error, OutputRefused))
    except ImageError as error:
        yield Failure(Query(path, None), f"{path}: {error}")
