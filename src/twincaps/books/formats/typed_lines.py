"""Find typed lines: pictures that each have a `NAME.gt.txt` or `NAME.txt`, and PAGE or ALTO."""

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
from twincaps.images.listing import SUFFIXES, files_below, natural_order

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
            named = [own for own in source.parent.iterdir() if _name(own) == _name(source)]
            if is_typed := any(map(_is_text, named)) and (_is_text(source) or _is_picture(source)):
                self._add_lines(named)
            return is_typed
        files = [own for own in files_below(source) if own.is_file()]
        self.pages += (pages := xml_files(source))
        texts = {own.with_name(_name(own)) for own in files if _is_text(own)}
        have_texts = [own.with_name(_name(own)) in texts for own in files if _is_picture(own)]
        # A folder of references may hold a few notes, and twincaps writes its readings beside XML.
        is_plain = 2 * sum(have_texts) > len(have_texts) and not pages
        files = [own for own in files if is_plain or not _is_text(own) or _is_truth(own)]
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
            own.sort(key=_is_truth, reverse=True)
            file, picture = (next(filter(kind, own), None) for kind in (_is_text, _is_picture))
            if not picture and file and not _is_truth(file):  # such as a README
                continue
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
    return path.suffix.lower() == ".txt"


def _is_truth(path: Path) -> bool:
    return path.name.lower().endswith(TEXT)


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def _name(path: Path) -> str:
    stem = path.name[: -len(TEXT)] if _is_truth(path) else path.stem
    return unicodedata.normalize("NFC", PREPARED.sub("", stem))
