"""Gather what a workspace can teach a reader: references, typed lines, confirmed symbols, pages."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain

import numpy as np

from twincaps.books.layout.straightening import line_pictures
from twincaps.books.learning.corpus import Sources
from twincaps.books.learning.sample import Offered, sample_pages, spread_out
from twincaps.books.learning.typed_pages import TypedPage, first_few
from twincaps.books.matching import Classifier
from twincaps.books.workspace.alphabet import as_references
from twincaps.books.workspace.context import Context
from twincaps.books.workspace.open_page import OpenPage
from twincaps.books.workspace.readings import Readings
from twincaps.books.workspace.storage.folder import digest
from twincaps.books.workspace.storage.records import Contents, Page
from twincaps.errors import ImageError, TwincapsError
from twincaps.models.references import References
from twincaps.recognition.index import Index

MOST_PAGES = 20  # with confirmed symbols, and without
ENOUGH_PICTURES = 6  # of one class. Its further confirmed copies teach from their lines alone.


def can_learn(contents: Contents) -> bool:
    return bool(contents.pages and (contents.references or contents.typed or contents.readers))


def stamp_of(contents: Contents) -> str:
    """Of all that a reader would learn from. Empty if there is too little."""
    if not can_learn(contents):
        return ""
    labelled = [(x.key, x.label) for x in contents.decisions.values() if x.label]
    references = [(x.picture, x.label) for x in contents.references.values()]
    work = labelled, contents.typed, contents.layouts, list(contents.readers)
    return digest(references, contents.pages, *work)


def sources_of(readings: Readings, contents: Contents, on_page: Callable[[], object]) -> Sources:
    context, pages = readings.contexts.of(contents), list(contents.pages.values())
    given = readings.contexts.given(contents)
    work = Counter[str]()
    for page in pages:
        work[page.direction] += 1 + 100 * len(contents.typed_on(page.number))
    direction = given.book.direction if given else work.most_common(1)[0][0]
    pages = [page for page in pages if (page.direction == "ttb") == (direction == "ttb")]

    def opened(page: Page, is_read: bool) -> OpenPage:
        on_page()
        return readings.opened(contents, page) if is_read else readings.unread(contents, page)

    def typed_pages() -> Iterator[TypedPage]:
        with_text = [x for x in pages if contents.typed_on(x.number) and x.direction == direction]
        for page in spread_out(with_text, len(with_text)):
            with suppress(TwincapsError):
                yield _typed(opened(page, False), context)

    labelled = [x for x in pages if any(own.label for own in contents.decisions_on(x.number))]
    labelled = sorted(labelled, key=lambda x: -len(contents.decisions_on(x.number)))[:MOST_PAGES]
    references, offered = _references(context), []
    for page in labelled:
        with suppress(TwincapsError):
            own = opened(page, True)
            references = _with_confirmed(references, own, context, readings)
            offered.append(partial(_same, _offered(own, contents)))
    with_confirmed = len(offered)
    for page in spread_out([x for x in pages if x not in labelled], MOST_PAGES):
        offered.append(partial(lambda x: _offered(opened(x, False), contents), page))
    classifier = Classifier(Index(readings.model, references)) if references else None
    sample = list(sample_pages(offered, classifier, str, with_confirmed))
    few = first_few(rest := typed_pages())
    pictured, typed = classifier.references if classifier else None, chain(few, rest) if few else ()
    return Sources(direction, pictured, sample, typed, [given] if given else [])


def _same(offered: Offered) -> Offered:
    return offered


def _references(context: Context) -> References | None:
    """Those that stand for a given reader's classes would teach it nothing that it lacks."""
    contents, alphabet = context.contents, context.alphabet
    stand_ins = {n for reader in contents.readers.values() for n in reader.pictures.values()}
    kept = [place for place, each in enumerate(alphabet.records) if each.picture not in stand_ins]
    return alphabet.index.references.taken(kept) if kept else None


def _with_confirmed(
    references: References | None, page: OpenPage, context: Context, readings: Readings
) -> References | None:
    """Relabelling many copies at once stores no pictures, so that it need open no page."""
    contents, counts = context.contents, Counter(references.labels if references else ())
    known = {*contents.classes, *(context.state.book.labels if context.state else ())}
    chosen = []
    for each in spread_out(decisions := contents.decisions_on(page.record.number), len(decisions)):
        is_new = each.label in known and each.picture is None
        if each.label and is_new and counts[each.label] < ENOUGH_PICTURES:
            counts[each.label] += 1
            chosen += [each] if page.boxes.find(each.box)[0].pixels.area else []
    if not chosen:
        return references
    pictures, scale = page.cutouts([each.box for each in chosen], references)
    ready = {}
    for each, picture in zip(chosen, pictures, strict=True):
        with suppress(ImageError):  # too faint to be a reference
            ready[each] = readings.model.preparation.with_place(picture)
    if not ready:
        return references
    pixels, places = map(np.array, zip(*ready.values(), strict=True))
    labels, embeddings = [each.label or "" for each in ready], readings.model.embed([pixels])
    scales = np.full(len(ready), scale)
    new = as_references(labels, pixels, places, scales, embeddings, contents.texts)
    return References.joined([references, new]) if references else new


def _typed(page: OpenPage, context: Context) -> TypedPage:
    texts, spelling = context.contents.typed_on(page.record.number), context.spelling()
    lines, typed, names = [], [], []
    for place, (line, own) in enumerate(zip(page.page.lines, page.layout.lines, strict=True), 1):
        if (text := texts.get(own.number)) and not own.is_left_out:
            lines.append(line)
            typed.append(spelling.after_first(text) if own.initial else text)
            names.append(f"{page.record.title}, line {place}")
    return TypedPage(line_pictures(page.page, lines), typed, names)


def _offered(page: OpenPage, contents: Contents) -> Offered:
    number = page.record.number
    typed, pairs = (
        contents.typed_on(number),
        zip(page.pictures, page.layout.lines, strict=False),
    )
    offered = Offered([x for x, line in pairs if not line.is_left_out and line.number not in typed])
    for each in contents.decisions_on(number):
        if each.label and (ink := page.boxes.find(each.box)[0]).pixels.area:
            offered.confirmed.setdefault(ink.line, []).append((ink.pixels, each.label))
    return offered
