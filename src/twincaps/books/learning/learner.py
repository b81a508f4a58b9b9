"""Teach a reader one book."""

import os
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from twincaps.books.formats.page_paths import page_paths
from twincaps.books.layout.network import LineFinder
from twincaps.books.layout.page import Scan, Segmenter
from twincaps.books.learning.corpus import Corpus, Sources, corpus_of
from twincaps.books.learning.sample import (
    MOST_PAGES,
    Offered,
    sample_pages,
    sample_scans,
    spread_out,
)
from twincaps.books.learning.self_training import self_trained
from twincaps.books.learning.sources import LoadedSources, Source, load_sources
from twincaps.books.learning.typed_pages import first_few, typed_pages
from twincaps.books.matching import Classifier
from twincaps.books.network import load_network
from twincaps.books.reading.network import LineReader
from twincaps.books.reading.orientation import upright_lines, upright_reading
from twincaps.books.reading.reader import Reader, ReaderState
from twincaps.books.spelling import runs_from_the_right
from twincaps.errors import TwincapsError, UsageError
from twincaps.files import PathLike, expanded
from twincaps.images.decoding import ImageInput
from twincaps.models.devices import pick_device
from twincaps.progress import progress_bar, warn_of

STEPS, STEPS_FROM_TYPED = 400, 750


def learn(
    sources: Source | Iterable[Source],
    pages: ImageInput | Sequence[ImageInput] = (),
    direction: str | None = None,
    *,
    characters: str | None = None,
    text: PathLike | Iterable[PathLike] = (),
    checked: bool = False,
    steps: int | None = None,
    model: PathLike | None = None,
    device: str | None = None,
    line_finder: PathLike | None = None,
    line_reader: PathLike | None = None,
) -> Reader:
    """A source is references, a font, typed lines, a Recognizer or a reader.

    `pages` have no text, and it teaches itself from a sample of them. The direction is ltr, unless
    a reader or the typed text has another. `text` is files of plain text in the book's language.
    """
    chosen = pick_device(device)
    is_one = isinstance(sources, str) or not isinstance(sources, Iterable)
    given: Any = [sources] if is_one else sources
    texts = [text] if isinstance(text, str | os.PathLike) else text
    opened = load_sources(given, characters, model, chosen, checked=checked, texts=texts)
    is_many = isinstance(pages, Iterable) and not isinstance(pages, str | bytes)
    is_many &= not hasattr(pages, "read") and not hasattr(pages, "shape")
    each: list[Any] = [
        own
        for page in (pages if is_many else [pages])  # type: ignore[union-attr]
        for own in (page_paths([expanded(page)]) if isinstance(page, str | os.PathLike) else [page])
    ]
    finder = load_network(LineFinder, line_finder).to(chosen)
    return Learner(finder, direction, steps, line_reader).from_sources(opened, each)


@dataclass(frozen=True)
class Learner:
    """It works on the line finder's device."""

    finder: LineFinder
    direction: str | None = None
    steps: int | None = None
    line_reader: PathLike | None = None

    def __post_init__(self) -> None:
        if self.steps is not None and self.steps < 1:
            raise UsageError(f"steps is {self.steps}. Give a whole number from 1 up.")

    def from_sources(self, opened: LoadedSources, pages: Sequence[ImageInput]) -> Reader:
        left_out = list(opened.typed.left_out)
        try:
            sources = self._sources(opened, sample_scans(pages, left_out.append), left_out.append)
            if pages and not sources.pages:
                raise TwincapsError("No writing was found on the pages that it was to learn from.")
            corpus = corpus_of(sources, left_out.append)
        finally:
            warn_of("These are left out", left_out)
        return self._trained(sources, corpus)

    def from_pages(
        self, opened: LoadedSources, scans: Sequence[Callable[[], Scan]]
    ) -> Reader | None:
        """Nothing, if they have no writing. Reading them will name any that cannot be opened."""
        sources = self._sources(opened, scans, str)
        return self._trained(sources, corpus_of(sources, str)) if sources.pages else None

    def _sources(
        self,
        opened: LoadedSources,
        scans: Sequence[Callable[[], Scan]],
        leave_out: Callable[[str], object],
    ) -> Sources:
        readers, direction = opened.readers, self.direction
        for reader in readers:
            direction = reader.direction_for(direction)
        segmenter = Segmenter(self.finder, direction or "ltr")
        few = first_few(typed := typed_pages(opened.typed, segmenter, leave_out))
        if direction != "ttb" and runs_from_the_right(x for page in few for x in page.texts):
            segmenter = replace(segmenter, direction="rtl")
        classifier = Classifier(opened.index) if opened.index else None

        def upright(scan: Callable[[], Scan]) -> Offered:
            if readers:
                return Offered(upright_reading(scan(), segmenter, readers[0].state).pictures)
            return Offered(upright_lines(scan(), segmenter, classifier)[1])

        offered = [partial(upright, scan) for scan in spread_out(scans, MOST_PAGES)]
        pages = list(sample_pages(offered, classifier, leave_out))
        references = classifier.references if classifier else None
        earlier = [each.with_lines() for each in readers]
        return Sources(
            segmenter.direction, references, pages, chain(few, typed), earlier, opened.texts
        )

    def _trained(self, sources: Sources, corpus: Corpus) -> Reader:
        steps = self.steps_for(corpus)
        with progress_bar("Learning", steps) as bar:
            return Reader(self.fit(sources, corpus, bar.update))

    def steps_for(self, corpus: Corpus) -> int:
        """With very many typed lines, each is still seen a few times."""
        typed = len(corpus.training_set.typed) + sum(x.is_typed for x in corpus.training_set.lines)
        return self.steps or (STEPS_FROM_TYPED + typed if typed else STEPS)

    def fit(self, sources: Sources, corpus: Corpus, on_step: Callable[[], object]) -> ReaderState:
        start: LineReader | ReaderState
        # A network that knows no characters has seen no real book. Its lines teach a new one more.
        if sources.earlier and (
            sources.earlier[0].network.architecture["characters"] or sources.earlier[0].lacks
        ):
            start = replace(sources.earlier[0], network=deepcopy(sources.earlier[0].network))
        else:
            start = load_network(LineReader, self.line_reader)
        device, random = next(self.finder.parameters()).device, np.random.default_rng(0)
        return self_trained(start.to(device), corpus, self.steps_for(corpus), random, on_step)
