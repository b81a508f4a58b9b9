"""The stages in which a reader learns a book."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

import numpy as np

from twincaps.books.learning.alignment import first_alignment, fitted_widths, realigned
from twincaps.books.learning.corpus import Material
from twincaps.books.learning.fine_tuning import Teacher, first_prototypes
from twincaps.books.learning.judging import is_worth_asking
from twincaps.books.learning.pseudo_labels import agreed_lines, confirmed
from twincaps.books.reading.confidence import measured_doubt
from twincaps.books.reading.network import LineReader, Taught
from twincaps.books.reading.peaks import LIKELY, LineView, Peaks, columns_of
from twincaps.books.reading.reader_file import Learnt
from twincaps.books.writing.composing import LabelledLine, Random
from twincaps.books.writing.training_set import Lessons

ROUNDS = (0.2, 0.15, 0.15, 0.2, 0.3)  # shares of the steps. The lines are labelled anew for each.
SELF_TAUGHT_FROM, TRUSTED_FROM = 1, 3  # rounds
KEPT_WIDTH = 100_000  # pixels of line that a reader keeps, to go on learning from


def taught(
    pretrained: LineReader,
    start: LineReader,
    material: Material,
    steps: int,
    random: Random,
    on_step: Callable[[], object],
) -> Learnt:
    """It goes on from `start`, which is the pretrained network or an earlier reader's."""
    lessons, typed, network = material.lessons, material.typed, deepcopy(start)
    prototypes = first_prototypes(network, lessons, random)
    by_hand = [confirmed(x, lessons.widths) for x in material.first if x.is_confirmed.any()]
    aligned: list[LabelledLine] = []
    if typed:
        columns = [columns_of(network, each.line.ink) for each in typed]
        aligned, prototypes = first_alignment(typed, columns, prototypes)
    teacher = Teacher(network, prototypes, steps, on_step)
    ends = np.rint(steps * np.cumsum([0, *ROUNDS])).astype(int)
    for number, length in enumerate(np.diff(ends).tolist()):
        learnt, widths = Taught(network, teacher.prototypes), lessons.widths
        if typed:
            fitted = fitted_widths(typed, aligned, len(widths))
            widths = np.where([bool(own) for own in lessons.glyphs], widths, fitted[:-1])
            aligned = [realigned(each, learnt, fitted) for each in typed] if number else aligned
        lines = [*aligned, *material.lessons.lines]
        lessons = replace(lessons, widths=widths, lines=[*lines, *by_hand])
        if typed or not number:
            second = Taught(pretrained, first_prototypes(pretrained, lessons, random))
        if number >= SELF_TAUGHT_FROM:
            lines += agreed_lines(material, learnt, second, widths, number >= TRUSTED_FROM)
            lessons = replace(lessons, lines=lines)
        teacher.teach(lessons, length, random)
    return _finished(material, Taught(network, teacher.prototypes), second, lessons, random)


def _finished(
    material: Material, learnt: Taught, pretrained: Taught, lessons: Lessons, random: Random
) -> Learnt:
    """With the weights as its file will have them, and a measure of its confidence."""
    learnt.network.zero_grad()
    for each in (learnt, pretrained):
        each.network.half().float()
    widths = np.cumsum([line.ink.shape[1] for line in lessons.lines])
    lessons = replace(lessons, lines=lessons.lines[: np.count_nonzero(widths <= KEPT_WIDTH)])
    doubt = measured_doubt(material.book, *_seen(learnt, pretrained, lessons, random))
    whole = Learnt(material.book, learnt, pretrained, lessons, doubt, material.matcher)
    lines = [each.line for each in material.typed] + [each.line for each in material.first]
    return whole if is_worth_asking(whole, lines) else replace(whole, matcher=None)


def _seen(
    learnt: Taught, pretrained: Taught, lessons: Lessons, random: Random
) -> tuple[list[Peaks], list[Peaks]]:
    """In some lines: all the symbols, and those that have labels."""
    lines = [line for line in lessons.lines if (line.classes >= 0).any()][-40:]
    inks = [line.ink for line in lines] or lessons.batch(random).ink[:, 0].numpy()
    views = [LineView.of(ink, learnt, pretrained) for ink in inks]
    found = [own[own.masses > LIKELY] for own in map(LineView.peaks, views)]
    labelled = [view.at(x.centres[x.classes >= 0]) for view, x in zip(views, lines, strict=False)]
    return found, labelled or found
