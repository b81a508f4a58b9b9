"""Bring references, pages, typed lines and earlier readers to one alphabet and one size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from twincaps.books.learning.alignment import TypedLine
from twincaps.books.learning.sample import SamplePage
from twincaps.books.learning.sizing import ADVANCE, fitting_zoom, sized_glyphs
from twincaps.books.learning.typed_pages import TypedPage
from twincaps.books.matching import Matcher
from twincaps.books.reading.reader import Book, ReaderState
from twincaps.books.reading.scaling import ScaledLine, scaled_lines, usual_body
from twincaps.books.spelling import Spelling
from twincaps.books.writing.composing import SPACE
from twincaps.books.writing.glyphs import Glyph
from twincaps.books.writing.training_set import TrainingSet
from twincaps.errors import TwincapsError
from twincaps.models.blueprint import BUILT_IN
from twincaps.models.references import References
from twincaps.models.siamese import Siamese
from twincaps.recognition.enrolling import converted

USUAL_GAPS = np.linspace(0, 5, 6)  # pixels, where no page shows them
# A line's pixels for each symbol: the least, and the least and the most beside the other lines'.
LEAST_ROOM, CROWDED, SPARSE = 3.0, 0.5, 3.0


@dataclass(frozen=True)
class Sources:
    direction: str
    pictured: Matcher | None = None
    pages: Sequence[SamplePage] = field(default_factory=list)
    typed: Sequence[TypedPage] = field(default_factory=list)
    earlier: Sequence[ReaderState] = field(default_factory=list)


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
    """`first` are lines with no text. `has_references` says which classes their reading knew."""

    book: Book
    training_set: TrainingSet
    first: list[FirstLine]
    typed: list[TypedLine]
    has_references: np.ndarray
    matcher: Matcher | None


def corpus_of(sources: Sources, leave_out: Callable[[str], object]) -> Corpus:
    references, earlier = sources.pictured and sources.pictured.references, sources.earlier
    pictured = sorted(set(references.labels)) if references else []  # as a Classifier has them
    given = list(dict.fromkeys([*pictured, *(x for each in earlier for x in each.book.labels)]))
    meanings = {label: text for each in earlier for label, text in each.book.meanings.items()}
    meanings |= references.meanings if references else {}

    body = usual_body([x.pictures for x in sources.typed] + [x.pictures for x in sources.pages])
    body = body or (earlier[0].book.body if earlier else None)
    first = [line for page in sources.pages for line in _first_lines(page, body)]
    numbers = {label: number for number, label in enumerate(given)}
    typed = _typed_lines(sources, body, Spelling(given, meanings), numbers, leave_out)
    if not numbers:
        raise TwincapsError("None of the typed lines can be used, so there is nothing to learn.")
    meanings |= {label: label for label in list(numbers)[len(given) :]}

    steps = [np.diff(each.measures[:, 0]) for each in first]
    steps += [np.full(len(each.classes), each.advance) for each in typed]
    advance = np.median(every) if len(every := np.concatenate([[], *steps])) else ADVANCE
    lines = [each.line for each in typed] + [each.line for each in first]
    zoom = earlier[0].book.zoom if earlier else fitting_zoom(lines, float(advance))
    book = Book(list(numbers), meanings, sources.direction, body, zoom)

    glyphs: list[list[Glyph]] = [[] for _ in numbers]
    if references:
        classes = np.array([numbers[label] for label in references.labels])
        seen = [np.c_[each.classes, each.measures[:, 1:]] for each in first]
        found = np.concatenate([np.zeros((0, 4)), *seen])
        sized = sized_glyphs(references, classes, sources.direction == "ttb", found, zoom)
        for number, own in zip(classes, sized, strict=True):
            glyphs[number] += own
    first = [each.zoomed(*zoom) for each in first]
    typed = [replace(each, line=each.line.zoomed(*zoom)) for each in typed]
    widths = np.array([np.median([g.width for g in own]) if own else 0.0 for own in glyphs])
    gaps = _gaps(first, widths) or (earlier[0].training_set.gaps if earlier else USUAL_GAPS)
    training_set = TrainingSet(glyphs, widths, np.array(gaps))
    for each in earlier:
        # What it taught itself may hold the new classes under wrong names.
        is_outdated = bool(first) or len(numbers) > len(each.book.labels)
        kept = [line for line in each.training_set.lines if line.has_spaces or not is_outdated]
        old = replace(each.training_set, lines=kept).zoomed(*np.divide(zoom, each.book.zoom))
        training_set = training_set.with_those_of(
            old, np.array([numbers[x] for x in each.book.labels])
        )
    has_references = np.arange(len(numbers)) < len(pictured)
    return Corpus(book, training_set, first, typed, has_references, _matcher(sources))


def _matcher(sources: Sources) -> Matcher | None:
    """With the references of all. A reader holds no model that runs its author's own code."""
    offered = [sources.pictured, *(each.matcher for each in sources.earlier)]
    if not (kept := [each for each in offered if each and _is_built_in(each.model)]):
        return None
    model = kept[0].model
    others = (converted(each.references, each.model.preparation, model) for each in kept[1:])
    return Matcher(model, References.joined([kept[0].references, *others]))


def _is_built_in(model: Siamese) -> bool:
    return all(part["_target_"] in BUILT_IN for part in model.blueprints.values())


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


def _typed_lines(
    sources: Sources,
    body: float | None,
    spelling: Spelling,
    numbers: dict[str, int],
    leave_out: Callable[[str], object],
) -> list[TypedLine]:
    """A typed symbol that is no class yet is added to `numbers`."""
    found = []
    for page in sources.typed:
        lines = scaled_lines(page.pictures, body)
        for line, text, name in zip(lines, page.texts, page.names, strict=True):
            labels = spelling.labels_in(text)
            found.append(
                (TypedLine(line, np.array([SPACE * (not x) for x in labels])), labels, name)
            )
    usual = np.median([each.advance for each, _, _ in found]) if found else 0
    kept = []
    for each, labels, name in found:
        if not each.line.profile.any():
            leave_out(f"{name}: no ink was found in it")
        elif each.advance < max(LEAST_ROOM, CROWDED * usual * (len(labels) > 4)):
            leave_out(f"{name}: it has more text than its picture could hold")
        elif np.ptp(each.span) > usual * (SPARSE * len(labels) + 10):
            leave_out(f"{name}: its picture shows far more than its text")
        else:
            kept.append((each, labels))
    for label in sorted({label for _, labels in kept for label in labels if label}):
        numbers.setdefault(label, len(numbers))
    whole = Spelling(numbers, {label: spelling.texts.get(label, label) for label in numbers})
    typed = []
    for each, labels in kept:
        order = whole.reordered(labels, sources.direction)[
            :: -1 if sources.direction == "rtl" else 1
        ]
        classes = [numbers.get(labels[place] or "", SPACE) for place in order]
        typed.append(replace(each, classes=np.array(classes)))
    return typed


def _gaps(first: Sequence[FirstLine], widths: np.ndarray) -> list[float]:
    """Within words, as far as the first reading shows them."""
    gaps = [
        np.diff(each.measures[:, 0]) - (widths[each.classes][1:] + widths[each.classes][:-1]) / 2
        for each in first
    ]
    every = np.concatenate([[], *gaps])
    return np.quantile(every, np.linspace(0.05, 0.75, 15)).tolist() if len(every) > 5 else []
