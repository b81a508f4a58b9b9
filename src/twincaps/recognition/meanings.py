"""symbols.csv, which gives a class its label or its text, or marks it to be ignored."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from twincaps.data.spreadsheet import as_typed, read_table
from twincaps.errors import TwincapsError
from twincaps.models.references import Meanings
from twincaps.progress import log, warn_of

FILE_NAME = "symbols.csv"
COLUMNS = ("label", "text", "ignore", "folder")
YES, NO = {"yes", "y", "true", "1", "x", "ignore"}, {"no", "n", "false", "0", ""}


class Symbols(NamedTuple):
    labels: dict[str, str]  # of the folders that a label cannot name
    meanings: Meanings


def read_symbols(folder: Path, classes: Iterable[str]) -> Symbols:
    """`classes` are the names of the folder's subfolders, or of its files."""
    found = Symbols({}, {})
    file = next((path for path in folder.iterdir() if path.name.lower() == FILE_NAME), None)
    if not file:
        return found
    if (rows := read_table(file, COLUMNS[:1], COLUMNS[1:])) is None:
        raise TwincapsError(f"{file} has no header. Start it with the line label,text,ignore.")
    # macOS spells a folder's accents apart from their letters.
    names = {unicodedata.normalize("NFC", name): name for name in classes}
    unmatched = []
    for line, row in rows:
        where = f"{file}, line {line}"
        typed, text, place = (as_typed(row[key]) for key in ("label", "text", "folder"))
        if row["ignore"].lower() not in YES | NO:
            raise TwincapsError(f"{where}: ignore is {row['ignore']!r}. Write yes, or nothing.")
        if not place and _is_escaped(typed, text):
            typed, place = text, typed
        meaning = None if row["ignore"].lower() in YES else text
        if (label := names.get(unicodedata.normalize("NFC", place or typed))) is None:
            unmatched.append(f"line {line}: {place or typed!r}")
            continue
        if place and typed:
            found.labels[label] = typed
            label = typed
        if meaning != "" and found.meanings.setdefault(label, meaning) != meaning:
            raise TwincapsError(f"{where}: an earlier row says otherwise of {label!r}. Remove one.")
    warn_of(f"{file} has labels that are no class of that folder", unmatched)
    if rows and not any(found):
        log.warning("%s has no effect. Are its columns named %s?", file, ", ".join(COLUMNS))
    return found


def _is_escaped(name: str, text: str) -> bool:
    """Before the `folder` column, `cut` stored such a label as the text of its folder's name."""
    stem = re.escape(quote(text, safe="").lstrip(".")[:40])
    return bool(text and re.fullmatch(rf"{stem}~\d+", name))
