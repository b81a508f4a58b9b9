"""`twincaps predict`: answer queries as they are read, so that memory does not grow with them."""

import os
from argparse import Namespace
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from twincaps.cli import answers
from twincaps.cli.model_commands import opened
from twincaps.cli.overwriting import PAGE, check_output
from twincaps.errors import ImageError, TwincapsError
from twincaps.formats.model_file import model_path
from twincaps.images import decoding
from twincaps.images.listing import SUFFIXES, image_files, images_by_class
from twincaps.images.preparation import Pixels, Preparation
from twincaps.models.siamese import EMBEDDING_BATCH
from twincaps.progress import log, progress_bar
from twincaps.recognition.enrolling import converted, read_references
from twincaps.recognition.index import Index
from twincaps.reporting.escaping import for_terminal

Prepared = tuple[answers.Query, Pixels]


def predict(arguments: Namespace) -> None:
    index, queries = _index(arguments), list(_query_files(arguments.queries))
    outputs: list[answers.Output] = []
    if arguments.html:
        from twincaps.cli.answer_page import Page

        inputs = [model_path(arguments.model), arguments.references]
        check_output(arguments.html, PAGE, [*inputs, *index.references.names, *queries])
        outputs.append(Page(arguments.html, index.references))
    if arguments.json or arguments.csv:
        outputs.append(answers.JsonLines() if arguments.json else answers.Csv())
    else:
        outputs.append(answers.Columns(index.references.labels, queries))
    failed = total = 0
    with progress_bar("Predicting", len(queries), queries) as bar:
        read = (page for path in bar for page in _read(path, index.model.preparation))
        while batch := list(islice(read, EMBEDDING_BATCH)):
            answered = _answered(index, batch, arguments)
            bar.clear()
            for answer in answered:
                total += 1
                if isinstance(answer, answers.Failure):
                    failed += 1
                    log.error("%s", for_terminal(answer.error))
                for each in outputs:
                    each.write(answer)
    for each in outputs:
        each.close()
    if failed:
        raise TwincapsError(f"{failed:,} of {total:,} queries could not be answered.")


def _index(arguments: Namespace) -> Index:
    if arguments.references.is_dir():
        model, _ = opened(arguments.model, arguments)
        return Index(model, read_references(images_by_class(arguments.references), model))
    if not arguments.references.exists():
        raise TwincapsError(
            f"There is no {arguments.references}. Give a folder of references, or a "
            "file from `enroll`."
        )
    if arguments.references.suffix.lower() in SUFFIXES:
        raise TwincapsError(
            f"{arguments.references} is a picture, and REFERENCES is a folder with a picture of "
            "each symbol, or a file from `enroll`. To compare two pictures, use `twincaps verify`."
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


def _query_files(queries: list[str]) -> Iterator[str]:
    """A folder with no images stands for itself, and so fails like any query that is no image."""
    for query in queries:
        inside = [str(path) for path in image_files(Path(query))] if _is_folder(query) else []
        yield from inside or [query]


def _is_folder(query: str) -> bool:
    return os.path.isdir(query)  # noqa: PTH112 (Path would take "" for ".", and raise on a long name)


def _read(path: str, preparation: Preparation) -> Iterator[Prepared | answers.Failure]:
    try:
        if _is_folder(path):
            raise ImageError("this folder has no images")
        with decoding.opened(path) as pages:
            for number, page in enumerate(pages, 1):
                query = answers.Query(path, number if len(pages) > 1 else None)
                try:
                    yield query, preparation(page())
                except ImageError as error:
                    yield answers.Failure(query, f"{query}: {error}")
    except ImageError as error:
        yield answers.Failure(answers.Query(path, None), f"{path}: {error}")


def _answered(
    index: Index, batch: list[Prepared | answers.Failure], arguments: Namespace
) -> list[answers.Answer | answers.Failure]:
    pixels = np.array([each[1] for each in batch if isinstance(each, tuple)])
    found = iter(
        index.predict(pixels, arguments.top, arguments.false_accept) if len(pixels) else []
    )
    return [
        answers.Answer(*each, next(found)) if isinstance(each, tuple) else each for each in batch
    ]
