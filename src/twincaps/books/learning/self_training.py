"""Self-training: fine-tune on what is given, label the book's other lines, and go on with all."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from twincaps.books.learning.corpus import Corpus
from twincaps.books.learning.fine_tuning import FineTuner
from twincaps.books.learning.known_texts import kindred_lines
from twincaps.books.learning.prototypes import first_prototypes, unknown_glyphs
from twincaps.books.learning.pseudo_labels import Teacher, placed
from twincaps.books.reading.language_model import LanguageModel, kinds_of
from twincaps.books.reading.network import LineReader
from twincaps.books.reading.peaks import LineView
from twincaps.books.reading.reader import ReaderState
from twincaps.books.writing.composing import Random
from twincaps.books.writing.glyphs import with_unmarked
from twincaps.books.writing.labelled_line import LabelledLine

ROUNDS = (0.25, 0.2, 0.2, 0.35)  # shares of the steps. The lines are labelled anew after each.
MOST_PLACED = 300  # typed lines. More stay whole, since placing them reads each in every round.


def self_trained(
    start: LineReader | ReaderState,
    corpus: Corpus,
    steps: int,
    random: Random,
    on_step: Callable[[], object],
) -> ReaderState:
    """It trains the network of `start`, which is a pretrained one or an earlier reader's."""
    book, given = corpus.book, corpus.training_set
    network = start.network if isinstance(start, ReaderState) else start
    prototypes = first_prototypes(network, given, book.texts, random)
    if isinstance(start, ReaderState):
        prototypes[book.numbers_of(start.book)] = start.prototypes
    shown = replace(
        given,
        glyphs=with_unmarked(given.glyphs, book.texts),
        unknowns=unknown_glyphs(network, given, prototypes, random),
    )
    teacher = Teacher(corpus, network, prototypes)
    tuner = FineTuner(network, prototypes, steps, on_step)
    typed = [LabelledLine.typed(line.pixels, book.classes_in(line.text)) for line in given.typed]
    language_of = partial(_language, corpus, start)
    language = language_of([*typed, *given.lines]) if corpus.first else None
    lines, taught = typed, list[LabelledLine]()
    ends = np.rint(steps * np.cumsum([0, *ROUNDS])).astype(int)
    for number, length in enumerate(np.diff(ends).tolist()):
        # It reads a script that it knows better now than after composed lines alone.
        if number or teacher.knows_the_script:
            if number and len(typed) <= MOST_PLACED:
                views = LineView.of_each([x.ink for x in typed], network, tuner.prototypes)
                lines = [placed(line, view.read()) for line, view in zip(typed, views, strict=True)]
            taught = teacher.lines(network, tuner.prototypes, language, number == len(ROUNDS) - 1)
        tuner.train(replace(shown, lines=[*lines, *given.lines, *taught]), length, random)
    tuner.finish()
    kept = replace(given, lines=[*given.lines, *taught])
    language = language_of([*typed, *given.lines, *taught[::2]])
    return ReaderState(book, network, tuner.prototypes, language, kept)


def _language(
    corpus: Corpus, start: LineReader | ReaderState, lines: Sequence[LabelledLine]
) -> LanguageModel | None:
    """Its own readings tell whether a text is of the book's language, but are no text alone."""
    book, texts = corpus.book, corpus.training_set.texts
    typed = [line.classes for line in lines if line.is_typed]
    every, given = [line.classes for line in lines], list(map(book.classes_in, texts))
    own, kinds, counted = typed or every or given, kinds_of(book.texts), []
    if isinstance(start, ReaderState) and start.lacks and start.language:
        counted = start.language.counted_as(kinds, book.numbers_of(start.book))
    known = list(map(book.classes_in, kindred_lines(map(book.text_of, own[:500]))))
    return LanguageModel.fitted(own, [every if typed else [], given, known], kinds, counted)
