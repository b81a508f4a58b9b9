"""PAGE 2019-07-15 and ALTO 4.3, as kraken, eScriptorium and OCR-D need them.

Each part lies inside its parent, no point lies outside the picture, and a text is its parts' texts.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from twincaps.books.formats.layout_text import line_mark
from twincaps.books.spelling import NAME_JOINT, Spelling
from twincaps.books.transcription import Line, Points, Symbol, Transcription
from twincaps.images.planes import Corners

REPLACEMENT = "\ufffd"
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

_templates = Environment(
    loader=PackageLoader("twincaps.books.formats"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


@dataclass(frozen=True)
class _Part:
    """A region, a line, a word or a glyph."""

    outline: Points
    parts: list["_Part"]
    text: str = ""
    confidence: float = 1.0
    baseline: Points | None = None
    mark: str = ""

    @property
    def box(self) -> Corners:
        xs, ys = zip(*self.outline, strict=True)
        return min(xs), min(ys), max(xs), max(ys)


def as_xml(
    kind: str, page: Transcription, picture: str, direction: str, spelling: Spelling | None
) -> str:
    """`kind` is page or alto. A page with no symbols needs no spelling."""
    regions = []
    for _, own in groupby(page.lines, lambda line: line.region):
        lines = [_line(line, page.size, spelling or Spelling([], {})) for line in own]
        regions.append(_Part(_round(lines), lines))
    text = _templates.get_template(f"{kind}.xml").render(
        page=page,
        regions=regions,
        picture=picture,
        direction=direction,
        now=datetime.now(UTC).isoformat(timespec="seconds"),
    )
    return NOT_IN_XML.sub(REPLACEMENT, text)


def _line(line: Line, size: tuple[int, int], spelling: Spelling) -> _Part:
    words = [_word(word, size, spelling) for word in line.words]
    outline, baseline = _outline(line, [word.box for word in words], size)
    text = " ".join(word.text for word in words) if words else line.text
    mark = f"_{line_mark(NOT_IN_XML.sub(REPLACEMENT, text), line.is_checked)}" if text else ""
    return _Part(outline, words, text, baseline=baseline, mark=mark)


def _word(symbols: list[Symbol], size: tuple[int, int], spelling: Spelling) -> _Part:
    """Its text is the best reading. The confidence shows the doubt."""
    glyphs = []
    for symbol in symbols:
        text = NAME_JOINT.join((spelling.texts[symbol.label] or "").split()) or REPLACEMENT
        text += NAME_JOINT if spelling.joint and symbol is not symbols[-1] else ""
        last = np.minimum(symbol.box[2:], np.subtract(size, 1))
        first = np.minimum(symbol.box[:2], last - 1).clip(0)
        glyphs.append(_Part(_rectangle(*first, *last), [], text, symbol.probability))
    confidence = min(glyph.confidence for glyph in glyphs)
    return _Part(_round(glyphs), glyphs, "".join(glyph.text for glyph in glyphs), confidence)


def _outline(line: Line, boxes: list[Corners], size: tuple[int, int]) -> tuple[Points, Points]:
    """Grown to hold these boxes, and the baseline drawn out to its ends."""
    spans = np.ptp(line.baseline, axis=0)
    step = -1 if spans[1] > spans[0] else 1  # so that the line runs along the first axis
    baseline, outline = (np.array(own)[:, ::step] for own in (line.baseline, line.outline))
    corners = np.reshape(boxes, (-1, 2, 2)).astype(int)[..., ::step]
    limits = np.subtract(size, 1)[::step]
    is_reversed = baseline[0, 0] > baseline[-1, 0]
    ends = np.concatenate([baseline[:, 0], corners[..., 0].ravel()])
    xs = np.unique(np.r_[ends, ends.min() - 1, ends.max() + 1].clip(0, limits[0]))

    def along(points: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(xs, *points[np.argsort(points[:, 0], kind="stable")].T))

    levels, sides = np.rint(along(baseline)), [along(own) for own in np.split(outline, 2)]
    tops, bottoms = np.min([*sides, levels - 2], axis=0), np.max([*sides, levels + 2], axis=0)
    for (left, top), (right, bottom) in corners:
        held = (left <= xs) & (xs <= right)
        tops[held], bottoms[held] = np.minimum(tops[held], top), np.maximum(bottoms[held], bottom)

    def points(xs: np.ndarray, ys: np.ndarray) -> Points:
        found = np.column_stack([xs, ys.clip(0, limits[1])]).astype(int)[:, ::step]
        return [(x, y) for x, y in found.tolist()]

    # It keeps its own few points, and ends a pixel inside the outline.
    is_kept = np.isin(xs, [*baseline[:, 0], ends.min(), ends.max()])
    is_kept |= is_kept.sum() < 2
    return (
        points(xs, np.floor(tops)) + points(xs, np.ceil(bottoms))[::-1],
        points(xs[is_kept], levels[is_kept])[:: -1 if is_reversed else 1],
    )


def _round(parts: list[_Part]) -> Points:
    lefts, tops, rights, bottoms = zip(*(part.box for part in parts), strict=True)
    return _rectangle(min(lefts), min(tops), max(rights), max(bottoms))


def _rectangle(*box: int) -> Points:
    left, top, right, bottom = map(int, box)
    return [(left, top), (right, top), (right, bottom), (left, bottom)]
