"""The pages that given files and folders stand for, and the kinds of output that pages have."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from twincaps.books.formats.layout_file import is_xml, read_layout, xml_files
from twincaps.errors import ImageError
from twincaps.formats.output_record import Entry, Provenance
from twincaps.formats.outputs import Outputs
from twincaps.images.listing import given_files, image_files
from twincaps.progress import warn_of

OutputsIn = Callable[[Path], Outputs]


PAGE_TEXT, PAGE_LINES, PROOF, LAYOUT = "transcription", "segmentation", "proof", "layout"
HAS_TEXT = re.compile(rb'"symbols": \[\{|<Glyph |<title>Transcription')


class PageProvenance(Provenance):
    """Its kind is one of those four."""

    @property
    def command(self) -> str:
        return "page" if self.kind in (PAGE_TEXT, PAGE_LINES) else "pages"

    def may_replace(self, kind: str, file: Path) -> bool:
        """A transcription holds its page's lines too."""
        if not kind:  # so the file's content has to tell
            has_text = file.suffix == ".txt" or HAS_TEXT.search(file.read_bytes())
            kinds = (PAGE_TEXT, PAGE_LINES) if self.command == "page" else (PROOF, LAYOUT)
            kind = kinds[not has_text]
        return kind == self.kind or (self.kind, kind) == (PAGE_TEXT, PAGE_LINES)


def page_paths(given: list[str], takes_xml: bool = True) -> list[str]:
    """In a folder, a PAGE or ALTO file takes the place of its picture.

    Unless it `takes_xml`, that holds only for a folder with no pictures.
    """
    return given_files(given, partial(_pages, outputs=cache(Outputs), takes_xml=takes_xml))


def pictures_of(paths: Iterable[str]) -> list[str]:
    """Each file itself, or the picture that it names if it is XML."""
    found = []
    for path in paths:
        with suppress(ImageError):  # reading it will say so
            found.append(str(read_layout(Path(path)).picture) if is_xml(path) else path)
    return found


def page_copy(picture: Path, outputs: Outputs) -> list[Entry]:
    """Its entries in the record, if twincaps put it beside a page's XML."""
    # The record's first version has no kinds.
    kinds = (PAGE_TEXT, PAGE_LINES, *[""] * picture.name.endswith(".page.png"))
    return [each for each in outputs.entries(picture.name) if each.origin.kind in kinds]


def _pictures(folder: Path, outputs: OutputsIn) -> list[Path]:
    """Less our own copies, so that a command that writes among its pictures can run again."""
    return [path for path in image_files(folder) if not page_copy(path, outputs(path.parent))]


def _pages(folder: Path, outputs: OutputsIn, takes_xml: bool) -> list[Path]:
    pictures = {path.resolve(): path for path in _pictures(folder, outputs)}
    pages, unused = dict(pictures), []
    are_ours = {path: outputs(path.parent).is_ours(path.name) for path in xml_files(folder)}
    for path in sorted(are_ours, key=are_ours.__getitem__):  # a person's file comes before ours
        if pictures and are_ours[path]:
            continue
        try:
            layout = read_layout(path)
        except ImageError as error:
            unused += [f"{path}: {error}"] if pictures else []
            pages |= {} if pictures else {path: path}  # reading it will say why
            continue
        picture = layout.picture.resolve()
        if is_xml(pages.get(picture, "")):
            unused += [] if are_ours[path] else [f"{path}: {pages[picture]} is of the same page"]
        elif not pictures or (takes_xml and picture in pictures and layout.entries):
            pages[picture] = path
        else:
            unused.append(f"{path}: name this file itself to use its lines")
    warn_of("These XML files are not used", unused)
    order = {path: place for place, path in enumerate(are_ours)}
    return list(pages.values()) if pictures else sorted(pages.values(), key=order.__getitem__)
