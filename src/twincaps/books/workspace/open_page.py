"""A page with its pixels, which can be read again and again as a person corrects it."""

from functools import cached_property

import numpy as np
from PIL import Image

from twincaps.books.alphabets.cutout import cut_out
from twincaps.books.layout.boxes import BoxedInk
from twincaps.books.layout.page import Page
from twincaps.books.layout.straightening import LinePicture
from twincaps.books.matching.draft import Draft
from twincaps.books.reading.line_reading import LineReading
from twincaps.books.reading.text_assembly import Found, set_symbols
from twincaps.books.spelling import Spelling
from twincaps.books.transcription import Decision
from twincaps.books.workspace.context import Knowledge
from twincaps.books.workspace.snapshots import Sheet, SheetLine, details_of, packed, work_on
from twincaps.books.workspace.storage import records as records
from twincaps.books.workspace.storage.records import Layout
from twincaps.errors import TwincapsError
from twincaps.images.planes import Corners
from twincaps.models.references import References


class OpenPage:
    def __init__(
        self,
        record: records.Page,
        page: Page,
        layout: Layout,
        pictures: list[LinePicture] | None = None,
    ) -> None:
        self.record, self.page, self.layout = record, page, layout
        self.found: Found = {}  # by its last reading
        self._reading: LineReading | None = None
        self._read_with, self._pictures = "", pictures

    @cached_property
    def draft(self) -> Draft:
        return Draft(self.page, self._pictures)

    @property
    def boxes(self) -> BoxedInk:
        return (self._reading or self.draft).boxes

    def picture_of(self, line: int) -> LinePicture:
        """By its number in the layout."""
        for picture, own in zip(self.draft.pictures, self.layout.lines, strict=False):
            if own.number == line:
                return picture
        raise TwincapsError("That line is not on the page any more.")

    def line_at(self, box: Corners) -> LinePicture:
        return self.boxes.find(box)[0].line

    def read(self, knowledge: Knowledge) -> Sheet:
        contents, record, spelling = knowledge.contents, self.record, knowledge.spelling()
        decisions, typed = contents.decisions_on(record.number), contents.typed_on(record.number)
        self.found, spaces = self._found(knowledge, spelling, decisions)
        stored = dict(zip(self.page.lines, self.layout.lines, strict=True))
        lines: list[SheetLine] = []
        symbols = []
        for line, own in set_symbols(self.page, self.found, spelling, spaces).items():
            shown, kept = self.page.record(line), stored.get(line)
            number, is_left_out = (kept.number, kept.is_left_out) if kept else (0, False)
            region = lines[-1].region if lines and not kept else line.region
            place = shown.box, shown.outline, shown.baseline
            reading = spelling.of_line(own) if is_left_out and any(x.label for x in own) else ""
            about = typed.get(number), is_left_out, reading
            lines.append(SheetLine(number, int(region), *place, *about))
            symbols.append([] if is_left_out or number in typed else own)
        rivals = {each.symbol.box: each.rivals for own in self.found.values() for each in own}
        confirmed = {each.box for each in decisions if each.label is not None}
        labels, rows = packed(symbols, rivals, confirmed)
        texts = (own.typed for own in lines if own.typed and not own.is_left_out)
        count = sum(bool(label) for text in texts for label in spelling.labels_in(text))
        stamps = work_on(contents, record), knowledge.stamp(record.direction)
        is_mended, details = record.number in contents.layouts, details_of(self.layout, lines)
        pictures = {label: contents.classes[label][0] for label in contents.classes.keys() & labels}
        deleted = sum(each.is_deleted for each in decisions)
        return Sheet(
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
        self, knowledge: Knowledge, spelling: Spelling, decisions: list[Decision]
    ) -> tuple[Found, list[np.ndarray] | None]:
        direction = self.record.direction
        if not (learnt := knowledge.reader_for(direction)):
            self._reading = None
            found = self.draft.found(knowledge.alphabet.classifier, spelling, decisions)
            return found, None
        if not self._reading or self._read_with != knowledge.stamp(direction):
            self._reading = LineReading(self.page, learnt, pictures=self.draft.pictures)
            self._read_with = knowledge.stamp(direction)
        found = self._reading.found(spelling, decisions)
        return found, self._reading.spaces(found)
