"""A page with its pixels, which can be read again and again as a person corrects it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
from PIL import Image

from twincaps.books.layout.boxes import BoxedInk
from twincaps.books.layout.page import PageLayout, unlined
from twincaps.books.layout.straightening import LinePicture, page_pictures
from twincaps.books.layout.symbols import cut_out
from twincaps.books.lines import TextLine
from twincaps.books.matching import FirstReading, first_reading
from twincaps.books.reading.line_reading import LineReading
from twincaps.books.reading.text_assembly import PlacedSymbols, assemble_symbols, placed_symbols
from twincaps.books.spelling import Spelling
from twincaps.books.transcription import Decision
from twincaps.books.workspace.context import Context
from twincaps.books.workspace.snapshots import Snapshot, SnapshotLine, details_of, packed, work_on
from twincaps.books.workspace.storage import records as records
from twincaps.books.workspace.storage.records import Layout, LayoutLine
from twincaps.errors import TwincapsError
from twincaps.images.planes import Corners
from twincaps.models.references import References


class OpenPage:
    def __init__(
        self,
        record: records.Page,
        page: PageLayout,
        layout: Layout,
        pictures: list[LinePicture] | None = None,
    ) -> None:
        self.record, self.page, self.layout = record, page, layout
        self.found: PlacedSymbols = {}  # by its last reading
        self._reading: LineReading | None = None
        self._first: FirstReading | None = None
        self._read_with, self._pictures = "", pictures

    @cached_property
    def pictures(self) -> list[LinePicture]:
        return self._pictures or page_pictures(self.page)

    @property
    def boxes(self) -> BoxedInk:
        if self._reading:
            return self._reading.boxes
        self._first = self._first or first_reading(self.page, self.pictures)
        return self._first.boxes

    def picture_of(self, line: int) -> LinePicture:
        """By its number in the layout."""
        for picture, own in zip(self.pictures, self.layout.lines, strict=False):
            if own.number == line:
                return picture
        raise TwincapsError("That line is not on the page any more.")

    def line_at(self, box: Corners) -> LinePicture:
        return self.boxes.find(box)[0].line

    def read(self, context: Context) -> Snapshot:
        contents, record, spelling = context.contents, self.record, context.spelling()
        decisions, typed = contents.decisions_on(record.number), contents.typed_on(record.number)
        self.found, spaces = self._found(context, spelling, decisions)
        stored = dict(zip(self.page.lines, self.layout.lines, strict=True))
        lines: list[SnapshotLine] = []
        symbols = []
        for line, own in assemble_symbols(self.page, self.found, spelling, spaces).items():
            shown, kept = self.page.record(line), stored.get(line)
            number, is_left_out = (kept.number, kept.is_left_out) if kept else (0, False)
            region = lines[-1].region if lines and not kept else line.region
            place = shown.box, shown.outline, shown.baseline
            reading = spelling.of_line(own) if is_left_out and any(x.label for x in own) else ""
            about = typed.get(number), is_left_out, reading
            lines.append(SnapshotLine(number, int(region), *place, *about))
            symbols.append([] if is_left_out or number in typed else own)
        rivals = {each.symbol.box: each.rivals for own in self.found.values() for each in own}
        confirmed = {each.box for each in decisions if each.label is not None}
        labels, rows = packed(symbols, rivals, confirmed)
        texts = (own.typed for own in lines if own.typed and not own.is_left_out)
        count = sum(
            bool(x[0]) for text in texts for x in spelling.symbols_in(spelling.labels_in(text))
        )
        stamps = work_on(contents, record), context.stamp(record.direction)
        is_mended, details = record.number in contents.layouts, details_of(self.layout, lines)
        pictures = {label: contents.classes[label][0] for label in contents.classes.keys() & labels}
        deleted = sum(each.is_deleted for each in decisions)
        return Snapshot(
            *stamps, self.page.size, labels, count, is_mended, pictures, deleted, rows, details
        )

    def cutouts(
        self, boxes: list[Corners], references: References | None
    ) -> tuple[list[Image.Image], float]:
        """These symbols as references, and their size over that of the others."""
        scale, drop = self._beside(references) if references else (1.0, 0.0)
        inks, is_transposed = map(self.boxes.ink, boxes), self.page.is_transposed
        return [
            cut_out(x.pixels, x.line.strength, x.line.axis + drop, x.line.height, is_transposed)
            for x in inks
        ], scale

    def _beside(self, references: References) -> tuple[float, float]:
        """How large its symbols are beside their references, and how far below its lines' axes."""
        order = [1, 0, 3, 2, 5, 4] if self.page.is_transposed else slice(None)
        pairs = zip(references.labels[::-1], references.places[::-1, order].tolist(), strict=True)
        places = {label: place for label, place in pairs if place[2]}
        rows = [
            (np.hypot(each.ink.width, each.ink.height), each.ink.centre[1] - line.axis, *place)
            for line, own in self.found.items()
            for each in own
            if each.symbol.known and (place := places.get(each.symbol.label))
        ]
        if not rows:
            return 1.0, 0.0
        sizes, drops, left, top, right, bottom, _, frames = np.array(rows).T
        scale = float(np.median(sizes / np.hypot(right - left, bottom - top)))
        return scale, float(np.median(drops - scale * (top + bottom - frames) / 2))

    def _found(
        self, context: Context, spelling: Spelling, decisions: list[Decision]
    ) -> tuple[PlacedSymbols, list[np.ndarray] | None]:
        direction = self.record.direction
        if not (state := context.reader_for(direction)):
            self._reading = None
            classifier = context.alphabet.classifier
            self._first = first_reading(
                self.page, self.pictures, classifier, decisions, self._first
            )
            return placed_symbols(self._first, classifier, spelling), None
        if not self._reading or self._read_with != context.stamp(direction):
            self._reading = LineReading(self.page, state, pictures=self.pictures)
            self._read_with = context.stamp(direction)
        found = self._reading.found(spelling, decisions)
        return found, self._reading.spaces(found)


def layout_of(page: PageLayout, number: int) -> Layout:
    lines = [stored_line(line, place) for place, line in enumerate(page.lines, 1)]
    for place, own in page.initials.items():
        initial = [own.baseline.tolist(), float(own.ascent), float(own.descent)]
        lines[place] = replace(lines[place], initial=initial)
    return Layout(number, page.turns, lines)


def stored_line(line: TextLine, number: int) -> LayoutLine:
    sizes = float(line.ascent), float(line.descent)
    return LayoutLine(number, line.baseline.tolist(), *sizes, int(line.region))


def text_lines(lines: Iterable[LayoutLine]) -> list[TextLine]:
    return [TextLine(np.array(x.baseline, float), x.ascent, x.descent, x.region) for x in lines]


def laid_out(picture: Image.Image, direction: str, layout: Layout) -> PageLayout:
    initials = {
        place: TextLine(np.array(line.initial[0]), line.initial[1], line.initial[2], line.region)
        for place, line in enumerate(layout.lines)
        if line.initial
    }
    page = unlined(picture, direction, layout.turns)
    return replace(page, lines=text_lines(layout.lines), initials=initials)
