"""`twincaps predict`: answer queries as they are read, so that memory does not grow with them."""

import os
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from twincaps.cli import answers
from twincaps.cli.model_commands import check_output, opened
from twincaps.errors import ImageError, TwincapsError
from twincaps.formats.model_file import model_path
from twincaps.images.listing import image_files, images_by_class
from twincaps.models.siamese import EMBEDDING_BATCH
from twincaps.progress import log, progress_bar
from twincaps.recognition.index import Index, converted
from twincaps.recognition.recognizer import read_references
from twincaps.reporting.escaping import for_terminal


def predict(arguments: Namespace) -> None:
    index, queries = _index(arguments), list(_query_files(arguments.queries))
    outputs: list[answers.Output] = []
    if arguments.html:
        from twincaps.cli.answer_page import Page

        inputs = [model_path(arguments.model), arguments.references]
        check_output(arguments.html, [*inputs, *index.references.names, *queries])
        outputs.append(Page(arguments.html, index.references))
    if arguments.json or arguments.csv:
        outputs.append(answers.JsonLines() if arguments.json else answers.Csv())
    else:
        outputs.append(answers.Columns(index.references.labels, queries))
    failed = 0
    with progress_bar("Predicting", len(queries)) as bar:
        for start in range(0, len(queries), EMBEDDING_BATCH):
            batch = _answered(index, queries[start : start + EMBEDDING_BATCH], arguments)
            bar.clear()
            for answer in batch:
                if isinstance(answer, answers.Failure):
                    failed += 1
                    log.error("%s", for_terminal(answer.error))
                for each in outputs:
                    each.write(answer)
            bar.update(len(batch))
    for each in outputs:
        each.close()
    if failed:
        raise TwincapsError(f"{failed:,} of {len(queries):,} queries could not be answered.")


def _index(arguments: Namespace) -> Index:
    if arguments.references.is_dir():
        model, _ = opened(arguments.model, arguments)
        return Index(
            model, read_references(images_by_class(arguments.references), model.preparation)
        )
    if not arguments.references.exists():
        raise TwincapsError(
            f"There is no {arguments.references}. Give a folder of references, or a "
            "file from `enroll`."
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
    return Index(model, converted(references, saved_with.preparation, model.preparation))


def _query_files(queries: list[str]) -> Iterator[str]:
    """A folder with no images stands for itself, and so fails like any query that is no image."""
    for query in queries:
        inside = [str(path) for path in image_files(Path(query))] if _is_folder(query) else []
        yield from inside or [query]


def _is_folder(query: str) -> bool:
    return os.path.isdir(query)  # noqa: PTH112 (Path would take "" for ".", and raise on a long name)


def _answered(
    index: Index, paths: list[str], arguments: Namespace
) -> list[answers.Answer | answers.Failure]:
    prepared, failures = {}, {}
    for path in paths:
        try:
            if _is_folder(path):
                raise ImageError(f"{path}: this folder has no images")
            prepared[path] = index.model.preparation(path)
        except ImageError as error:
            failures[path] = answers.Failure(path, str(error))
    pixels = np.array(list(prepared.values()))
    predictions = index.predict(pixels, arguments.top, arguments.false_accept) if prepared else []
    found = dict(zip(prepared, predictions, strict=True))
    return [
        failures.get(path) or answers.Answer(path, prepared[path], found[path]) for path in paths
    ]
