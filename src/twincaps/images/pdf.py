"""A PDF's pages as pictures."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

import pypdfium2
from PIL import Image

DOTS_PER_POINT = 300 / 72
MAX_SIDE = 5000  # scanners often declare a page of one point for each pixel

_pdfium = threading.Lock()  # it allows one call at a time, even on different documents


@contextmanager
def pdf_pages(file: BinaryIO) -> Iterator[list[Callable[[], Image.Image]]]:
    with _turn():
        document = pypdfium2.PdfDocument(file)
        count = len(document)
    try:
        yield [partial(_rendered, document, index) for index in range(count)]
    finally:
        with _turn():
            document.close()


def _rendered(document: pypdfium2.PdfDocument, index: int) -> Image.Image:
    with _turn():
        page = document[index]
        bitmap = page.render(min(DOTS_PER_POINT, MAX_SIDE / max(page.get_size())))
        image: Image.Image = bitmap.to_pil().copy()
        bitmap.close()
        page.close()
        return image


@contextmanager
def _turn() -> Iterator[None]:
    with _pdfium:
        try:
            yield
        except pypdfium2.PdfiumError as error:
            raise ValueError(error) from error
