"""Bring references, pages, typed lines and earlier readers to one alphabet and one size."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from bidi.mirror import MIRRORED

from twincaps.books.learning.sample import SamplePage
from twincaps.books.learning.sizing import fitting_zoom, sized_glyphs
from twincaps.books.learning.typed_pages import (
    TypedPage,
    advances,
    first_few,
    usable_lines,
    with_texts,
)
from twincaps.books.reading.reader import Book, ReaderState
from twincaps.books.reading.scaling import ScaledLine, scaled_lines, usual_body
from twincaps.books.spelling import Spelling
from twincaps.books.writing.glyphs import Glyph
from twincaps.books.writing.training_set import TrainingSet
from twincaps.errors import TwincapsError
from twincaps.models.references import References

USUAL_GAPS = np.linspace(0, 5, 6)  # pixels, where no page shows them
ENOUGH_TYPED = 100  # symbols and spaces, to learn where words break


@dataclass(frozen=True)
class Sources:
    """`typed` may be gone through only once. `texts` are lines of the book's language."""

    direction: str
    references: References | None = None
    pages: Sequence[SamplePage] = ()
    typed: Iterable[TypedPage] = ()
    earlier: Sequence[ReaderState] = ()
    texts: Sequence[str] = ()


@dataclass(frozen=True)
class FirstLine:
    """A line and its first reading, which may be empty.

    For each symbol, `measures` has a row of `ScaledLine.measures`, `rivals` has the scores of its
    likeliest classes, and `is_confirmed` says whether a person gave it its class.
    """

    line: ScaledLine
    measures: np.ndarray
    rivals: list[dict[int, float]]
    is_confirmed: np.ndarray

    @property
    def classes(self) -> np.ndarray:
        return np.array([max(own, key=own.__getitem__) for own in self.rivals], int)

    def zoomed(self, across: float, down: float) -> "FirstLine":
        measures = self.measures * (across, across, down, down)
        return replace(self, line=self.line.zoomed(across, down), measures=measures)


@dataclass(frozen=True)
class Corpus:
    """`first` are lines with no text. `is_pictured` says which classes their reading knew."""

    book: Book
    training_set: TrainingSet
    first: list[FirstLine]
    is_pictured: np.ndarray


def corpus_of(sources: Sources, leave_out: Callable[[str], object]) -> Corpus:
    references, earlier = sources.references, sources.earlier
    pictured = sorted(set(references.labels)) if references else []  # as a Classifier has them
    given = list(dict.fromkeys([*pictured, *(x for each in earlier for x in each.book.labels)]))
    meanings = {label: text for each in earlier for label, text in each.book.meanings.items()}
    meanings |= references.meanings if references else {}
    spelling = Spelling(given, meanings)

    few = first_few(rest := iter(sources.typed))
    pictures = [each.pictures for each in few] + [each.pictures for each in sources.pages]
    body = (earlier[0].book.body if earlier else None) or usual_body(pictures)
    first = [line for page in sources.pages for line in _first_lines(page, body)]
    measured = list(with_texts(few, body))
    steps = np.concatenate(
        [advances(measured, spelling), *(np.diff(x.measures[:, 0]) for x in first)]
    )
    lines = [line for line, _, _ in measured] + [each.line for each in first]
    zoom = earlier[0].book.zoom if earlier else fitting_zoom(lines, steps)
    typed = usable_lines(chain(measured, with_texts(rest, body)), zoom, spelling, leave_out)
    # In writing from the right, a typed bracket is learnt as its partner, whose shape it has.
    letters = Spelling([*given, *Spelling.of_texts(line.text for line in typed).texts], meanings)
    spelt = [label for line in typed for label in spelling.labels_in(line.text)]
    spelt += [MIRRORED.get(x or "") for x in spelt if letters.mixes_directions(sources.direction)]
    new = sorted({*filter(None, spelt)} - {*given})
    if not (numbers := {label: number for number, label in enumerate(given + new)}):
        raise TwincapsError("None of the typed lines can be used, so there is nothing to learn.")

    glyphs: list[list[Glyph]] = [[] for _ in numbers]
    if references:
        classes = np.array([numbers[label] for label in references.labels])
        seen = [np.c_[each.classes, each.measures[:, 1:]] for each in first]
        found = np.concatenate([np.zeros((0, 4)), *seen])
        sized = sized_glyphs(references, classes, sources.direction == "ttb", found, zoom)
        for number, own in zip(classes, sized, strict=True):
            glyphs[number] += own
    first = [each.zoomed(*zoom) for each in first]
    gaps = _gaps(first, glyphs) or (earlier[0].training_set.gaps if earlier else USUAL_GAPS)
    training_set = TrainingSet(glyphs, np.array(gaps), [], typed, list(sources.texts))
    for each in earlier:
        # What it taught itself may hold the new classes under wrong names.
        is_outdated = bool(first) or len(numbers) > len(each.book.labels)
        kept = [line for line in each.training_set.lines if line.is_typed or not is_outdated]
        old = replace(each.training_set, lines=kept).zoomed(*np.divide(zoom, each.book.zoom))
        training_set = training_set.with_those_of(
            old, np.array([numbers[x] for x in each.book.labels])
        )
    if not (any(training_set.glyphs) or training_set.lines or training_set.typed or first):
        raise TwincapsError("Without its lines there is nothing to learn from. Add some, or pages.")
    has_spaces = any(each.book.has_spaces for each in earlier)
    has_spaces |= sum(len(line.text) for line in training_set.typed) >= ENOUGH_TYPED
    meanings |= {label: label for label in new}
    book = Book(list(numbers), meanings, sources.direction, body, zoom, has_spaces)
    return Corpus(book, training_set, first, np.arange(len(numbers)) < len(pictured))


def _first_lines(page: SamplePage, body: float | None) -> list[FirstLine]:
    return [
        FirstLine(
            line,
            np.array([line.measures(ink) for ink, _ in read]).reshape(-1, 4),
            [hypothesis.rivals for _, hypothesis in read],
            np.array([hypothesis.is_confirmed for _, hypothesis in read], bool),
        )
        for line in scaled_lines(page.pictures, body)
        if (read := page.read.get(line.picture)) is not None
    ]


def _gaps(first: Sequence[FirstLine], glyphs: Sequence[Sequence[Glyph]]) -> list[float]:
    """Within words, as far as the first reading shows them."""
    widths = np.array([np.median([each.width for each in own] or [0]) for own in glyphs])
    gaps = [
        np.diff(each.measures[:, 0]) - (widths[each.classes][1:] + widths[each.classes][:-1]) / 2
        for each in first
    ]
    every = np.concatenate([[], *gaps])
    return np.quantile(every, np.linspace(0.05, 0.75, 15)).tolist() if len(every) > 5 else []
