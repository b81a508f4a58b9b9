"""`twincaps predict`: answer queries as they are read, so that memory does not grow with them."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import islice

import numpy as np
from PIL import Image

from twincaps.cli import HAS_BOOKS, answers
from twincaps.cli.inputs import each_page, input_files, opened_index
from twincaps.errors import TwincapsError
from twincaps.formats.output_record import Provenance, contents
from twincaps.formats.outputs import OutputFile
from twincaps.images.listing import given_files
from twincaps.images.preparation import Pixels, Preparation
from twincaps.models.siamese import EMBEDDING_BATCH
from twincaps.progress import log, progress_bar
from twincaps.recognition.index import Index
from twincaps.reporting.escaping import for_terminal

Prepared = tuple[answers.Query, Pixels]

MIN_PAGE_SIDE = 250


def predict(arguments: Namespace) -> None:
    index, queries = opened_index(arguments), given_files(arguments.queries)
    outputs: list[answers.Output] = []
    if arguments.html:
        from twincaps.cli.answers_page import AnswersPage

        source = Provenance("predict", arguments.queries, members=contents(queries))
        inputs = [*input_files(arguments, index), *queries]
        file = OutputFile(arguments.html, source, inputs, arguments.overwrite, is_extra=True)
        outputs.append(AnswersPage(file, index.references, queries))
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


def _read(path: str, preparation: Preparation) -> Iterator[Prepared | answers.Failure]:
    def prepared(query: answers.Query, picture: Image.Image) -> Prepared:
        pixels = preparation(picture)
        if preparation.kind == "ink" and _is_a_page(picture):
            log.warning(
                "%s looks like lines of writing, and is answered as one symbol. To read a page, "
                "use `twincaps transcribe`.",
                for_terminal(str(query)),
            )
        return query, pixels

    return each_page(path, prepared)


def _is_a_page(picture: Image.Image) -> bool:
    if not HAS_BOOKS or max(picture.size) < MIN_PAGE_SIDE:
        return False
    from twincaps.books.alphabets.chart import has_many_symbols

    return has_many_symbols(picture)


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
