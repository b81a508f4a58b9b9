"""Read a page's lines from PAGE XML, from ALTO, or from our plain JSON."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from twincaps.data.layouts.lines import Curve, TextLine
from twincaps.errors import ImageError
from twincaps.images.listing import SUFFIXES

SIDES = ("Width", "Height")
MAX_BYTES, MAX_LINES = 100 * 10**6, 5000
USUAL_DESCENT = 0.25  # of a line's height, where its file gives no baseline
USUAL_HEIGHT = 0.8  # of the distance between baselines, where it gives no outline

# A line's outline and baseline, either of which may be empty, and its region's number.
Entry = tuple[Curve, Curve, int]
PictureFinder = Callable[[Path, str], Path]


@dataclass(frozen=True)
class LayoutFile:
    """`size` is the page's in the file's own units, if it says. `texts` go with `entries`."""

    picture: Path
    size: tuple[float, float] | None
    entries: list[Entry]
    is_downwards: bool
    texts: list[str] = field(default_factory=list)

    def lines(self, size: tuple[int, int], downwards: bool) -> list[TextLine]:
        """In the file's order, for a picture of this size, transposed if it is read downwards."""
        scale = np.divide(size, self.size) if self.size else np.ones(2)
        if not 0.9 < scale[0] / scale[1] < 1.1:
            raise ImageError(
                f"it describes a page of other proportions than {self.picture.name}, which is "
                f"{size[0]}×{size[1]}. Was the picture turned or cropped since?"
            )
        step = -1 if downwards else 1

        def placed(points: Curve) -> Curve:
            return np.asarray((points * scale).clip(0, size)[:, ::step])

        entries = [
            (placed(outline), placed(base), region) for outline, base, region in self.entries
        ]
        levels = [own[:, 1].mean() for _, own, _ in entries if len(own)]
        steps = np.abs(np.diff(levels))
        pitch = float(np.median(steps)) if len(steps) else min(size) / 2
        return [_text_line(*entry, USUAL_HEIGHT * max(pitch, 8)) for entry in entries]


def is_xml(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".xml"


def read_layout(path: Path, picture_of: PictureFinder | None = None) -> LayoutFile:
    """`picture_of` gets the file, and the name that it gives its picture."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ImageError(f"it is over the limit of {MAX_BYTES // 10**6} MB")
        found = _of_xml(path, picture_of or _picture) if is_xml(path) else _of_json(path)
    except DefusedXmlException as error:
        raise ImageError("it declares entities, which PAGE and ALTO never need") from error
    except (OSError, ParseError, ValueError, LookupError, TypeError) as error:
        reason = getattr(error, "strerror", None) or f"it is damaged ({error})"
        raise ImageError(reason) from error
    if len(found.entries) > MAX_LINES:
        raise ImageError(f"it has {len(found.entries):,} lines, over the limit of {MAX_LINES:,}")
    return found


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
    entries = [
        (_points(line["box"]), _points(line.get("baseline")), int(line.get("region") or 0))
        for line in content["lines"]
    ]
    return LayoutFile(_picture(path, ""), None, entries, content.get("direction") == "ttb")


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
    entries, texts = [], []
    for number, region in enumerate(_regions(root)):
        for line in region.findall("{*}TextLine"):
            if any(map(len, own := _of_alto_line(line) if kind == "alto" else _of_page_line(line))):
                entries.append((*own, number))
                texts.append(_alto_text(line) if kind == "alto" else _page_text(line))
    spans = np.array([np.ptp(np.concatenate(own[:2]), axis=0) for own in entries]).reshape(-1, 2)
    across, down = spans.sum(0)
    size = (sides[0], sides[1]) if min(sides) > 0 else None
    return LayoutFile(picture_of(path, name.strip()), size, entries, bool(down > 2 * across), texts)


def _regions(root: Element) -> list[Element]:
    """In the file's reading order if it has one, and otherwise as they are listed."""
    order = [each for group in root.findall(".//{*}ReadingOrder") for each in _referred(group)]
    places = {name: place for place, name in reversed(list(enumerate(order)))}
    regions = [each for each in root.iter() if each.find("{*}TextLine") is not None]
    return sorted(regions, key=lambda own: places.get(own.get("id") or own.get("ID"), len(order)))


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


def _page_text(part: Element) -> str:
    """Of several readings, the one with the lowest index is the main one."""
    readings = sorted(part.findall("{*}TextEquiv"), key=lambda own: int(own.get("index", 0)))
    text = readings[0].findtext("{*}Unicode") if readings else None
    return text or " ".join(map(_page_text, part.findall("{*}Word")))


def _alto_text(line: Element) -> str:
    words = " ".join(word.get("CONTENT", "") for word in line.findall("{*}String"))
    return words + "".join(hyphen.get("CONTENT", "") for hyphen in line.findall("{*}HYP"))


def _points(given: object) -> Curve:
    numbers = given.replace(",", " ").split() if isinstance(given, str) else given
    points = np.array(numbers or [], float).reshape(-1, 2)
    if not np.isfinite(points).all():
        raise ValueError("a point is not a number")
    return points


def _picture(file: Path, name: str) -> Path:
    """Only by its name, near the file: a path in someone's XML must not lead elsewhere."""
    name = PureWindowsPath(name).name
    stem = re.sub(r"\.(page|alto)$", "", file.stem)
    suffixes = sorted({*SUFFIXES, *map(str.upper, SUFFIXES)})
    names = [name] if name else [stem + suffix for suffix in suffixes]
    # Transkribus keeps the XML in a folder below the pictures.
    for path in (folder / own for folder in (file.parent, file.parent / "..") for own in names):
        if path.is_file():
            return path
    raise ImageError(
        f"its picture {name or stem + '.*'} is missing. Put it in the same folder as {file.name}"
    )
