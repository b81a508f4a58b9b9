"""Find typed lines: pictures that each have a `NAME.gt.txt`, and PAGE or ALTO files with text."""

import unicodedata
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path

import regex

from twincaps.books.formats.layout_file import is_xml, xml_files
from twincaps.books.formats.layout_text import SOFT_HYPHEN
from twincaps.books.formats.page_picture import page_stem
from twincaps.data.spreadsheet import read_text
from twincaps.errors import TwincapsError
from twincaps.images.listing import SUFFIXES, natural_order

TEXT = ".gt.txt"
MOST_BYTES = 20_000
# Editors add these unasked. The two joiners are kept, since Persian and Indic spelling need them.
INVISIBLE = regex.compile(r"[[\p{Cf}\p{Cc}]--[\s\u200c\u200d]]", regex.V1)
# kraken and ocropy add one of these to a line picture's name.
PREPARED = regex.compile(r"\.(bin|nrm|raw)$")


@dataclass
class TypedFiles:
    """`lines` are pictures with their texts. `left_out` names what cannot be used, and why.

    If they `are_checked`, a person vouches for the lines that are still as twincaps read them.
    """

    are_checked: bool = False
    lines: list[tuple[Path, str]] = field(default_factory=list)
    pages: list[Path] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    texts: list[Path] = field(default_factory=list)

    @property
    def paths(self) -> list[Path]:
        return [*(picture for picture, _ in self.lines), *self.pages, *self.texts]

    def add(self, source: Path) -> bool:
        """Whether it is typed lines at all. Otherwise it may be references."""
        if not source.is_dir():
            if is_xml(source):
                self.pages.append(source)
                return True
            text = source.with_name(_name(source) + TEXT)
            if not source.exists() or not (
                _is_text(source) or (_is_picture(source) and text.exists())
            ):
                return False
            self._add_lines([own for own in source.parent.iterdir() if _name(own) == _name(source)])
            return True
        inside = source.rglob("*")
        files = [own for own in inside if not _is_hidden(own.relative_to(source)) and own.is_file()]
        self.pages += (pages := xml_files(source))
        if has_lines := any(map(_is_text, files)):
            self._add_lines(files, of_pages={page_stem(page) for page in pages})
        return has_lines or bool(pages)

    def _add_lines(self, files: list[Path], of_pages: Container[str] = ()) -> None:
        """`of_pages` are the stems of pictures whose text is in XML."""
        named: dict[Path, list[Path]] = defaultdict(list)
        for path in sorted(files, key=lambda own: natural_order(str(own))):
            if _is_text(path) or _is_picture(path):
                named[path.with_name(_name(path))].append(path)
        for own in named.values():
            file, picture = (next(filter(kind, own), None) for kind in (_is_text, _is_picture))
            if file in self.texts or (not file and _name(own[0]) in of_pages):
                continue
            self.texts += [file] if file else []
            if not file or not picture:
                self.left_out.append(f"{own[0]}: it has no {'picture' if file else TEXT}")
            elif file.stat().st_size > MOST_BYTES:
                self.left_out.append(f"{file}: it has more text than its picture could hold")
            else:
                self._add_line(picture, file)

    def _add_line(self, picture: Path, file: Path) -> None:
        try:
            rows = [row for row in map(tidied, read_text(file).splitlines()) if row]
        except TwincapsError as error:
            self.left_out.append(str(error))
            return
        if len(rows) == 1:
            self.lines.append((picture, rows[0]))
        else:
            self.left_out.append(f"{file}: it has {len(rows)} lines of text, and must have one")


def tidied(text: str) -> str:
    """A soft hyphen is printed where it ends a line."""
    text = regex.sub(rf"{SOFT_HYPHEN}(?=\s*$)", "-", text)
    return unicodedata.normalize("NFC", INVISIBLE.sub("", text)).strip()


def _is_text(path: Path) -> bool:
    return path.name.lower().endswith(TEXT)


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def _is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in path.parts)


def _name(path: Path) -> str:
    stem = path.name[: -len(TEXT)] if _is_text(path) else path.stem
    return unicodedata.normalize("NFC", PREPARED.sub("", stem))
