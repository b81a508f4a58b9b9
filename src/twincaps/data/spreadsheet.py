"""A CSV as people save it: any separator, a BOM, a title, empty rows, spaces round the cells."""

import csv
import io
import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from twincaps.errors import TwincapsError
from twincaps.progress import warn_of

SEPARATORS = ",;\t|"

Rows = list[tuple[int, dict[str, str]]]


def read_text(file: Path) -> str:
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise TwincapsError(f"{file} is not UTF-8 text. Save it as UTF-8 ('CSV UTF-8').") from error
    except OSError as error:
        raise TwincapsError(f"Cannot read {file}: {error.strerror}.") from error
    if "\0" in text:
        raise TwincapsError(f"{file} is not UTF-8 text, and may be UTF-16. Save it as UTF-8.")
    return text


def split_rows(file: Path, text: str, separator: str) -> list[tuple[int, list[str]]]:
    """Each row's line number and cells."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        return [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise TwincapsError(f"Cannot read {file} as a CSV: {error}.") from error


def read_table(file: Path, needed: Sequence[str], optional: Sequence[str]) -> Rows | None:
    """The rows below the first one that names the needed columns, if one does."""
    text, columns = read_text(file), [*needed, *optional]
    for separator in SEPARATORS:
        rows = split_rows(file, text, separator)
        for place, (line, cells) in enumerate(rows):
            header = [cell.lower() for cell in cells]
            if set(needed) <= set(header):
                if twice := [name for name in columns if header.count(name) > 1]:
                    raise TwincapsError(
                        f"{file}, line {line}: there are two {twice[0]} columns. Remove one."
                    )
                _name_other_columns(f"{file}, line {line}", header, columns)
                return [
                    (number, _by_column(f"{file}, line {number}", header, own, columns))
                    for number, own in rows[place + 1 :]
                    if any(own) and own != cells
                ]
    return None


def _name_other_columns(where: str, header: list[str], columns: list[str]) -> None:
    """A column of notes does no harm. One that is nearly a missing one's name is a slip."""
    others = [name for name in header if name and name not in columns]
    missing = [name for name in columns if name not in header]
    for name in others:
        if meant := get_close_matches(name, missing, 1, 0.7):
            raise TwincapsError(
                f"{where}: there is no column {name!r}. If you meant {meant[0]}, write that. "
                "Otherwise give it a name that is less alike."
            )
    warn_of(f"{where}: only {', '.join(columns)} are read, and not these columns", others)


def _by_column(
    where: str, header: list[str], cells: list[str], columns: list[str]
) -> dict[str, str]:
    if any(cells[len(header) :]):
        raise TwincapsError(
            f"{where}: {len(cells)} cells under {len(header)} columns. "
            "Put double quotes around any value that holds the separator."
        )
    found = dict(zip(header, cells, strict=False))
    row = {name: found.get(name, "") for name in columns}
    if "\n" in "".join(row.values()):
        raise TwincapsError(f"{where}: a value runs over several lines. Check its double quotes.")
    return row


def as_typed(cell: str) -> str:
    """Less the apostrophe that keeps a spreadsheet from taking it for a formula."""
    return re.sub(r"^'(?=[=+\-@])", "", cell)
