"""symbols.csv, which gives each label its text, or marks its class to be ignored."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from twincaps.data.spreadsheet import read_table
from twincaps.errors import TwincapsError
from twincaps.formats.references import Meanings
from twincaps.progress import log, warn_of

FILE_NAME = "symbols.csv"
COLUMNS = ("label", "text", "ignore")
YES, NO = {"yes", "y", "true", "1", "x", "ignore"}, {"no", "n", "false", "0", ""}


def read_meanings(folder: Path, labels: Iterable[str]) -> Meanings:
    file = next((path for path in folder.iterdir() if path.name.lower() == FILE_NAME), None)
    if not file:
        return {}
    if (rows := read_table(file, COLUMNS[:1], COLUMNS[1:])) is None:
        raise TwincapsError(f"{file} has no header. Start it with the line {','.join(COLUMNS)}.")
    # macOS spells a folder's accents apart from their letters.
    classes = {unicodedata.normalize("NFC", label): label for label in labels}
    meanings: Meanings = {}
    strangers = []
    for line, row in rows:
        where, typed = f"{file}, line {line}", as_typed(row["label"])
        if row["ignore"].lower() not in YES | NO:
            raise TwincapsError(f"{where}: ignore is {row['ignore']!r}. Write yes, or nothing.")
        meaning = None if row["ignore"].lower() in YES else as_typed(row["text"])
        if (label := classes.get(unicodedata.normalize("NFC", typed))) is None:
            strangers.append(f"line {line}: {typed!r}")
        elif meaning != "" and meanings.setdefault(label, meaning) != meaning:
            raise TwincapsError(f"{where}: an earlier row says otherwise of {label!r}. Remove one.")
    warn_of(f"{file} has labels that are no class of that folder", strangers)
    if rows and not meanings:
        log.warning("%s has no effect. Are its columns named %s?", file, ", ".join(COLUMNS))
    return meanings


def as_typed(cell: str) -> str:
    """Less the apostrophe that keeps a spreadsheet from taking it for a formula."""
    return re.sub(r"^'(?=[=+\-@])", "", cell)
