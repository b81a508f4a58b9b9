"""The stages in which a reader learns a book."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from torch import Tensor

from twincaps.data.writing.composing import LabelledLine, Random
from twincaps.data.writing.lessons import Lessons
from twincaps.formats.reader_file import Book, Learnt
from twincaps.models.line_reader import LineReader
from twincaps.pages.learning.agreement import agreed
from twincaps.pages.learning.alignment import first_alignment, fitted_widths, realigned
from twincaps.pages.learning.material import Material
from twincaps.pages.learning.teaching import Teacher, first_prototypes
from twincaps.pages.reading.doubt import as_strangers, confidences
from twincaps.pages.reading.line_reading import text_numbers
from twincaps.pages.reading.peaks import LIKELY, chosen_peaks, columns_of, find_peaks

ROUNDS = (0.2, 0.15, 0.15, 0.2, 0.3)  # shares of the steps. The lines are labelled anew after each.
TRUSTED_FROM = 3
FIRST_AGREED = 1
REALIGNED = 9
KEPT_WIDTH = 100_000  # pixels of line that a reader keeps, to go on learning from


def taught(
    network: LineReader,
    material: Material,
    steps: int,
    random: Random,
    on_step: Callable[[], object],
) -> Learnt:
    """`network` is changed."""
    lessons, typed = material.lessons, material.typed
    prototypes = first_prototypes(network, lessons, random)
    aligned: list[LabelledLine] = []
    if typed:
        columns = list(columns_of(network, [each.line.ink for each in typed]))
        aligned, prototypes = first_alignment(typed, columns, prototypes)
    teacher = Teacher(network, prototypes, steps, on_step)
    ends = np.rint(steps * np.cumsum([0, *ROUNDS])).astype(int)
    for number, length in enumerate(np.diff(ends).tolist()):
        prototypes, widths = teacher.prototypes, lessons.widths
        if typed:
            fitted = fitted_widths(typed, aligned, len(widths))
            widths = np.where([bool(own) for own in lessons.glyphs], widths, fitted[:-1])
            if 0 < number < REALIGNED:
                inks = columns_of(network, [each.line.ink for each in typed])
                pairs = zip(typed, inks, strict=True)
                aligned = [realigned(each, own, prototypes, fitted) for each, own in pairs]
        found = []
        first = material.first if number >= FIRST_AGREED else []
        for each, own in zip(first, columns_of(network, [x.line.ink for x in first]), strict=True):
            peaks = chosen_peaks(find_peaks(own, prototypes), widths, each.line.profile)
            found.append(
                agreed(each, peaks, widths, material.has_references, number >= TRUSTED_FROM)
            )
        lines = [*aligned, *material.lessons.lines, *found]
        lessons = replace(lessons, widths=widths, lines=lines)
        teacher.teach(lessons, length, random)
    return _finished(material.book, network, teacher.prototypes, lessons, random)


def _finished(
    book: Book, network: LineReader, prototypes: Tensor, lessons: Lessons, random: Random
) -> Learnt:
    """With the weights as its file will have them, and a measure of its confidence."""
    network.zero_grad()
    network.half().float()
    widths = np.cumsum([line.ink.shape[1] for line in lessons.lines])
    lessons = replace(lessons, lines=lessons.lines[: np.count_nonzero(widths <= KEPT_WIDTH)])
    inks = [line.ink for line in lessons.lines[:40]] or list(
        lessons.batch(random).ink[:, 0].numpy()
    )
    found = [find_peaks(own, prototypes) for own in columns_of(network, inks)]
    found, texts = [own[own.masses > LIKELY] for own in found], text_numbers(book)
    own = np.concatenate([[0.5], *(confidences(each, texts) for each in found)])
    strangers = np.concatenate([[0.5], *(as_strangers(each, texts) for each in found)])
    strangers = np.quantile(strangers, np.linspace(0, 1, 101))
    return Learnt(book, network, prototypes, lessons, strangers, float(own.mean()))
