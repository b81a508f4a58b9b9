"""Read a page's lines from PAGE XML, from ALTO, or from our plain JSON."""

import json
import math
import re
from collections.abc import Callable, Iterator, Sized
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree
from PIL import Image

from twincaps.books.formats.layout_text import alto_texts, is_our_reading, page_text
from twincaps.books.formats.page_picture import find_picture, has_proportions, looks_cropped
from twincaps.books.lines import Curve, TextLine
from twincaps.errors import ImageError
from twincaps.images.listing import files_below

SIDES = ("Width", "Height")
MAX_BYTES, MAX_LINES = 100 * 10**6, 2000
MAX_COVER = 10  # times the page, by all its lines together: reading takes as much longer
# What Transkribus, eScriptorium and OCR-D put beside their pages.
NO_PAGES = {"mets.xml", "metadata.xml", "doc.xml"}
USUAL_DESCENT = 0.25  # of a line's height, where its file gives no baseline
USUAL_HEIGHT = 0.8  # of the distance between baselines, where it gives no outline

# A line's outline and baseline, either of which may be empty, and its region's number.
Entry = tuple[Curve, Curve, int]
PictureFinder = Callable[[Path, str], Path]


@dataclass(frozen=True)
class LayoutFile:
    """`size` is the page's in the file's own units, if it says. `texts` go with `entries`.

    `unchecked` are the places of the texts that are only twincaps's own reading.
    `sideways` names the lines that run across all the others, which have no entry.
    """

    picture: Path
    size: tuple[float, float] | None
    entries: list[Entry]
    is_downwards: bool
    texts: list[str] = field(default_factory=list)
    unchecked: frozenset[int] = frozenset()
    sideways: list[str] = field(default_factory=list)
    is_in_pixels: bool = True

    @property
    def warnings(self) -> list[str]:
        said = "Lines that are turned sideways cannot be read, and are left out"
        return [f"{said}: {', '.join(self.sideways[:10])}."] * bool(self.sideways)

    def lines(self, picture: Image.Image, downwards: bool) -> list[TextLine]:
        """In the file's order, on this picture, transposed if it is read downwards."""
        size, scale = picture.size, self._scale(picture)
        step = -1 if downwards else 1

        def placed(points: Curve) -> Curve:
            return np.asarray((points * scale).clip(0, size)[:, ::step])

        entries = [
            (placed(outline), placed(base), region) for outline, base, region in self.entries
        ]
        levels = [own[:, 1].mean() for _, own, _ in entries if len(own)]
        steps = np.abs(np.diff(levels))
        pitch = float(np.median(steps)) if len(steps) else min(size) / 2
        lines = [_text_line(*entry, USUAL_HEIGHT * max(pitch, 8)) for entry in entries]
        if (cover := sum(x.length * x.height for x in lines) / math.prod(size)) > MAX_COVER:
            raise ImageError(
                f"its lines cover the page {cover:,.0f} times, over the limit of {MAX_COVER}. "
                "Each must outline one line of writing"
            )
        return lines

    def _scale(self, picture: Image.Image) -> np.ndarray:
        if not self.size or self.size == picture.size:
            return np.ones(2)
        is_alike = has_proportions(picture.size, self.size)
        if not is_alike or (self.is_in_pixels and looks_cropped(picture, self.size, self._boxes)):
            raise ImageError(
                f"it describes a page of {self.size[0]:g}×{self.size[1]:g}, and "
                f"{self.picture.name}, which is {picture.width}×{picture.height}, is not that page "
                "rescaled. Was it turned or cropped since? Give the picture that the file is of"
            )
        return np.asarray(np.divide(picture.size, self.size))

    @property
    def _boxes(self) -> np.ndarray:
        outlines = [own for own, _, _ in self.entries if len(own)]
        return np.reshape([(*own.min(0), *own.max(0)) for own in outlines], (-1, 4))


def is_xml(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".xml"


def xml_files(folder: Path) -> list[Path]:
    """Those below it that may be pages, in natural order."""
    return [
        x
        for x in files_below(folder)
        if x.suffix.lower() == ".xml" and x.name.lower() not in NO_PAGES
    ]


def read_layout(path: Path, picture_of: PictureFinder | None = None) -> LayoutFile:
    """`picture_of` gets the file, and the name that it gives its picture."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ImageError(f"it is over the limit of {MAX_BYTES // 10**6} MB")
        found = _of_xml(path, picture_of or find_picture) if is_xml(path) else _of_json(path)
    except DefusedXmlException as error:
        raise ImageError("it declares entities, which PAGE and ALTO never need") from error
    except (OSError, ParseError, ValueError, LookupError, TypeError) as error:
        reason = getattr(error, "strerror", None) or f"it is damaged ({error})"
        raise ImageError(reason) from error
    return found


def _check_count(lines: Sized) -> None:
    if len(lines) > MAX_LINES:
        raise ImageError(f"it has {len(lines):,} lines, over the limit of {MAX_LINES:,}")


def _text_line(outline: Curve, baseline: Curve, region: int, usual_height: float) -> TextLine:
    baseline = baseline[np.argsort(baseline[:, 0], kind="stable")]
    if not len(outline):
        ascent, descent = usual_height * (1 - USUAL_DESCENT), usual_height * USUAL_DESCENT
        return TextLine(baseline, ascent, descent, region)
    (left, top), (right, bottom) = outline.min(0), outline.max(0)
    if len(baseline) < 2:
        level = bottom - USUAL_DESCENT * (bottom - top)
        baseline = np.array([[left, level], [right, level]])
    least = max(1.0, 0.05 * (bottom - top))
    ascent, descent = baseline[:, 1].min() - top, bottom - baseline[:, 1].max()
    return TextLine(baseline, max(3 * least, ascent), max(least, descent), region)


def _of_json(path: Path) -> LayoutFile:
    content = json.loads(path.read_bytes())
    _check_count(content["lines"])
    entries = [
        (_points(line["box"]), _points(line.get("baseline")), int(line.get("region") or 0))
        for line in content["lines"]
    ]
    return LayoutFile(find_picture(path, ""), None, entries, content.get("direction") == "ttb")


def _of_xml(path: Path, picture_of: PictureFinder) -> LayoutFile:
    root = ElementTree.parse(path).getroot()
    kind, pages = root.tag.rpartition("}")[2], root.findall(".//{*}Page")
    if kind not in ("PcGts", "alto") or not pages:
        raise ImageError("it is neither PAGE XML nor ALTO")
    if len(pages) > 1:
        raise ImageError(f"it has {len(pages)} pages. Export one file for each")
    (page,) = pages
    name = page.get("imageFilename") or root.findtext(".//{*}fileName") or ""
    sides = [float(page.get(f"image{own}") or page.get(own.upper()) or 0) for own in SIDES]
    size = (sides[0], sides[1]) if min(sides) > 0 else None
    unit = (root.findtext(".//{*}MeasurementUnit") or "").strip().lower() or "pixel"
    if unit != "pixel" and not size:
        raise ImageError(
            f"its MeasurementUnit is {unit}, and its Page has no WIDTH and HEIGHT to scale that "
            "by. Export it in pixels"
        )
    _check_count(root.findall(".//{*}TextLine"))
    regions = _in_reading_order(root)
    shapes = {x: _of_alto_line(x) if kind == "alto" else _of_page_line(x) for x in regions}
    shapes = {line: own for line, own in shapes.items() if any(map(len, own))}
    spans = np.reshape([np.ptp(np.concatenate(own), axis=0) for own in shapes.values()], (-1, 2))
    is_downwards = bool(spans[:, 1].sum() > 2 * spans[:, 0].sum())
    is_sideways = dict(zip(shapes, _are_sideways(spans, is_downwards), strict=True))
    lines = [line for line in shapes if not is_sideways[line]]
    runs = enumerate(own for _, own in groupby(lines, regions.__getitem__))
    texts = alto_texts(lines) if kind == "alto" else list(map(page_text, lines))
    return LayoutFile(
        picture_of(path, name.strip()),
        size,
        [(*shapes[line], number) for number, own in runs for line in own],
        is_downwards,
        texts,
        frozenset(n for n, line in enumerate(lines) if is_our_reading(line, texts[n], root)),
        [_name(x) or f"line {n}" for n, x in enumerate(shapes, 1) if is_sideways[x]],
        unit == "pixel",
    )


def _are_sideways(spans: np.ndarray, is_downwards: bool) -> np.ndarray:
    """Far taller than they are long, and than the other lines, as a lone letter is not."""
    lengths, heights = spans.T[:: -1 if is_downwards else 1]
    is_tall = heights > 2 * lengths
    usual = np.median(heights[~is_tall]) if not is_tall.all() else np.inf
    return np.asarray(is_tall & (heights > 3 * usual))


def _name(element: Element) -> str | None:
    return element.get("id") or element.get("ID")


def _in_reading_order(root: Element) -> dict[Element, Element]:
    """Each line's region. The order may name the line, a word of it, or anything that holds it."""
    order = [each for group in root.findall(".//{*}ReadingOrder") for each in _referred(group)]
    places = {name: place for place, name in reversed(list(enumerate(order)))}
    found, pending = [], [(root, root, len(order))]
    while pending:
        element, parent, place = pending.pop()
        place = places.get(_name(element), place)
        if element.tag.rpartition("}")[2] == "TextLine":
            named = (places[name] for x in element.iter() if (name := _name(x)) in places)
            found.append((next(named, place), element, parent))
        else:
            parts = sorted(element, key=lambda each: float(each.get("index", "inf")))
            pending += [(part, element, place) for part in parts[::-1]]
    return {line: region for _, line, region in sorted(found, key=lambda each: each[0])}


def _referred(group: Element) -> Iterator[str | None]:
    pending = [group]
    while pending:
        member = pending.pop()
        yield from (member.get("regionRef") or member.get("REF") or "").split()
        pending += sorted(member, key=lambda each: int(each.get("index", 0)))[::-1]


def _of_page_line(line: Element) -> tuple[Curve, Curve]:
    def points(name: str) -> Curve:
        if (own := line.find(f"{{*}}{name}")) is None:
            return _points(None)
        return _points(own.get("points") or [[p.get("x"), p.get("y")] for p in own])

    return points("Coords"), points("Baseline")


def _of_alto_line(line: Element) -> tuple[Curve, Curve]:
    polygon = line.find("{*}Shape/{*}Polygon")
    outline = _points(None if polygon is None else polygon.get("POINTS"))
    if not len(outline) and "HPOS" in line.attrib:
        box = _points([line.attrib[key] for key in ("HPOS", "VPOS", "WIDTH", "HEIGHT")])
        outline = box.cumsum(0)
    baseline = line.get("BASELINE", "").strip()
    if re.fullmatch(r"[\d.]+", baseline) and len(outline):  # before ALTO 4.2, only its y
        return outline, _points([[x, baseline] for x in (outline[:, 0].min(), outline[:, 0].max())])
    return outline, _points(baseline)


def _points(given: object) -> Curve:
    numbers = given.replace(",", " ").split() if isinstance(given, str) else given
    points = np.array(numbers or [], float).reshape(-1, 2)
    if not np.isfinite(points).all():
        raise ValueError("a point is not a number")
    return points
