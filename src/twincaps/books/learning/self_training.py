"""Self-training: fine-tune on what is given, label the book's other lines, and go on with all."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch

from twincaps.books.learning.corpus import Corpus
from twincaps.books.learning.fine_tuning import FineTuner
from twincaps.books.learning.prototypes import first_prototypes, unknown_glyphs
from twincaps.books.learning.pseudo_labels import Teacher, placed
from twincaps.books.reading.language_model import LanguageModel, kinds_of
from twincaps.books.reading.network import LineReader
from twincaps.books.reading.peaks import LineView
from twincaps.books.reading.reader import ReaderState
from twincaps.books.writing.composing import Random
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
        prototypes[torch.tensor([book.labels.index(x) for x in start.book.labels])] = (
            start.prototypes
        )
    given = replace(given, unknowns=unknown_glyphs(network, given, prototypes, random))
    teacher = Teacher(corpus, network, prototypes)
    tuner = FineTuner(network, prototypes, steps, on_step)
    typed = [LabelledLine.typed(line.pixels, book.classes_in(line.text)) for line in given.typed]
    texts = [book.classes_in(text) for text in given.texts]
    language = _language(corpus, [*typed, *given.lines], texts, []) if corpus.first else None
    lines, taught = typed, list[LabelledLine]()
    ends = np.rint(steps * np.cumsum([0, *ROUNDS])).astype(int)
    for number, length in enumerate(np.diff(ends).tolist()):
        # It reads a script that it knows better now than after composed lines alone.
        if number or teacher.knows_the_script:
            if number and len(typed) <= MOST_PLACED:
                views = LineView.of_each([x.ink for x in typed], network, tuner.prototypes)
                lines = [placed(line, view.read()) for line, view in zip(typed, views, strict=True)]
            taught = teacher.lines(network, tuner.prototypes, language, number == len(ROUNDS) - 1)
        tuner.train(replace(given, lines=[*lines, *given.lines, *taught]), length, random)
    tuner.finish()
    kept = replace(given, lines=[*given.lines, *taught])
    language = _language(corpus, [*typed, *given.lines], texts, taught[::2])
    return ReaderState(book, network, tuner.prototypes, language, kept)


def _language(
    corpus: Corpus,
    given: Sequence[LabelledLine],
    texts: Sequence[np.ndarray],
    taught: Sequence[LabelledLine],
) -> LanguageModel | None:
    """Its own readings tell whether a text is of the book's language, but are no text alone."""
    typed = [line.classes for line in given if line.is_typed]
    read = [line.classes for line in (*given, *taught) if not line.is_typed]
    kinds = kinds_of(corpus.book.texts)
    if typed:
        return LanguageModel.fitted(typed, [*texts, *read], kinds)
    return LanguageModel.fitted(read or texts, texts if read else [], kinds) if texts else None
