"""Self-training: label a book's lines, fine-tune on them, and label them anew."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from twincaps.books.learning.alignment import first_alignment, fitted_widths, realigned
from twincaps.books.learning.corpus import Corpus
from twincaps.books.learning.fine_tuning import FineTuner, first_prototypes
from twincaps.books.learning.pseudo_labels import confirmed, pseudo_labelled
from twincaps.books.learning.sample import spread_out
from twincaps.books.reading.character_boxes import symbol_inks
from twincaps.books.reading.confidence import confidence_scale
from twincaps.books.reading.ensemble import matcher_scores
from twincaps.books.reading.network import LineReader, PrototypeClassifier
from twincaps.books.reading.peaks import LIKELY, LineView, Peaks, chosen_peaks, columns_of
from twincaps.books.reading.reader import ReaderState
from twincaps.books.reading.scaling import ScaledLine
from twincaps.books.writing.composing import LabelledLine, Random
from twincaps.books.writing.training_set import TrainingSet

ROUNDS = (0.2, 0.15, 0.15, 0.2, 0.3)  # shares of the steps. The lines are labelled anew for each.
PSEUDO_LABELS_FROM, TRUSTED_FROM = 1, 3  # rounds
KEPT_WIDTH = 100_000  # pixels of line that a reader keeps, to go on learning from


ENOUGH = 400  # symbols


def self_trained(
    pretrained: LineReader,
    start: LineReader,
    corpus: Corpus,
    steps: int,
    random: Random,
    on_step: Callable[[], object],
) -> ReaderState:
    """It goes on from `start`, which is the pretrained network or an earlier reader's."""
    training_set, typed, network = corpus.training_set, corpus.typed, deepcopy(start)
    prototypes = first_prototypes(network, training_set, random)
    by_hand = [confirmed(x, training_set.widths) for x in corpus.first if x.is_confirmed.any()]
    aligned: list[LabelledLine] = []
    if typed:
        columns = [columns_of(network, each.line.ink) for each in typed]
        aligned, prototypes = first_alignment(typed, columns, prototypes)
    tuner = FineTuner(network, prototypes, steps, on_step)
    ends = np.rint(steps * np.cumsum([0, *ROUNDS])).astype(int)
    for number, length in enumerate(np.diff(ends).tolist()):
        tuned, widths = PrototypeClassifier(network, tuner.prototypes), training_set.widths
        if typed:
            fitted = fitted_widths(typed, aligned, len(widths))
            widths = np.where([bool(own) for own in training_set.glyphs], widths, fitted[:-1])
            aligned = [realigned(each, tuned, fitted) for each in typed] if number else aligned
        lines = [*aligned, *corpus.training_set.lines]
        training_set = replace(training_set, widths=widths, lines=[*lines, *by_hand])
        if typed or not number:
            second = PrototypeClassifier(
                pretrained, first_prototypes(pretrained, training_set, random)
            )
        if number >= PSEUDO_LABELS_FROM:
            lines += pseudo_labelled(corpus, tuned, second, widths, number >= TRUSTED_FROM)
            training_set = replace(training_set, lines=lines)
        tuner.train(training_set, length, random)
    return _finished(
        corpus, PrototypeClassifier(network, tuner.prototypes), second, training_set, random
    )


def _finished(
    corpus: Corpus,
    tuned: PrototypeClassifier,
    pretrained: PrototypeClassifier,
    training_set: TrainingSet,
    random: Random,
) -> ReaderState:
    """With the weights as its file will have them, and a measure of its confidence."""
    tuned.network.zero_grad()
    for each in (tuned, pretrained):
        each.network.half().float()
    widths = np.cumsum([line.ink.shape[1] for line in training_set.lines])
    training_set = replace(
        training_set, lines=training_set.lines[: np.count_nonzero(widths <= KEPT_WIDTH)]
    )
    confidence = confidence_scale(corpus.book, *_seen(tuned, pretrained, training_set, random))
    whole = ReaderState(corpus.book, tuned, pretrained, training_set, confidence, corpus.matcher)
    lines = [each.line for each in corpus.typed] + [each.line for each in corpus.first]
    return whole if is_worth_asking(whole, lines) else replace(whole, matcher=None)


def _seen(
    tuned: PrototypeClassifier,
    pretrained: PrototypeClassifier,
    training_set: TrainingSet,
    random: Random,
) -> tuple[list[Peaks], list[Peaks]]:
    """In some lines: all the symbols, and those that have labels."""
    lines = [line for line in training_set.lines if (line.classes >= 0).any()][-40:]
    inks = [line.ink for line in lines] or training_set.batch(random).ink[:, 0].numpy()
    views = [LineView.of(ink, tuned, pretrained) for ink in inks]
    found = [own[own.masses > LIKELY] for own in map(LineView.peaks, views)]
    labelled = [view.at(x.centres[x.classes >= 0]) for view, x in zip(views, lines, strict=False)]
    return found, labelled or found


def is_worth_asking(state: ReaderState, lines: Sequence[ScaledLine]) -> bool:
    """If it agrees with the fine-tuned network at least as often as the pretrained network does.

    Of two witnesses that have not learnt the book, the better one agrees more with a third.
    """
    if not (matcher := state.matcher):
        return False
    labels, widths, lead, seen = state.book.labels, state.training_set.widths, 0, 0
    has_references = np.array([label in matcher.numbers for label in labels])
    for line in spread_out(lines, ENOUGH):
        view = LineView.of(line.ink, state.own, state.pretrained)
        if not len(peaks := chosen_peaks(view.peaks(), widths, line.profile)):
            continue
        inks = symbol_inks(line, peaks.centres, widths[peaks.classes])
        own, second = peaks.cosines[:, :2].argmax(2).T
        behind = matcher_scores(matcher, labels, line.picture, inks, own)[np.arange(len(own)), own]
        lead += np.subtract(behind == 0, second == own, dtype=int)[has_references[own]].sum()
        if (seen := seen + len(own)) > ENOUGH:
            break
    return bool(lead >= 0)
