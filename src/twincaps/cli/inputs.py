"""Open what the commands are given: references, and files of one page or several."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from twincaps.cli.answers import Failure, Query
from twincaps.errors import ImageError, OutputRefused, UsageError
from twincaps.files import PathLike
from twincaps.formats.header import read_header
from twincaps.formats.shipped import model_path
from twincaps.images import decoding
from twincaps.images.listing import is_folder
from twincaps.models.devices import pick_device
from twincaps.recognition.index import Index
from twincaps.recognition.loading import load_references
from twincaps.recognition.meanings import FILE_NAME

Result = TypeVar("Result")


def opened_index(arguments: Namespace) -> Index:
    if "twincaps_reader" in read_header(arguments.references).metadata:
        raise UsageError(
            f"{arguments.references} is a reader, which reads whole lines. Give it to "
            "`transcribe`, or give references here."
        )
    device = pick_device(arguments.device)
    return load_references(
        arguments.references, arguments.characters, arguments.model, device, arguments.trust
    )


def input_files(arguments: Namespace, index: Index) -> list[PathLike]:
    """Those that `opened_index` read."""
    given = [model_path(arguments.model), arguments.references, arguments.references / FILE_NAME]
    return [*given, *index.references.names]


def each_page(
    path: str,
    work: Callable[[Query, Any], Result],
    opened: Callable[[str], AbstractContextManager[list[Callable[[], Any]]]] = decoding.opened,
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
