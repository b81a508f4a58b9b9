"""A CSV that lists images: a path, a label, and optionally a group and a split."""

import csv
import io
from pathlib import Path
from typing import NamedTuple

from twincaps.errors import TwincapsError

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
COLUMNS = ("path", "label", "group", "split")


class Entry(NamedTuple):
    path: Path
    label: str
    group: str
    split: str


def read_manifest(file: Path) -> list[Entry]:
    """Paths are relative to the CSV's folder. Labels stay as typed, less surrounding spaces."""
    try:
        text = file.read_text(encoding="utf-8-sig")
        header, rows = _table(file, text)
    except UnicodeDecodeError as error:
        raise TwincapsError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except (OSError, csv.Error) as error:
        raise TwincapsError(f"Cannot read {file} as a CSV: {error}.") from error
    entries = [_entry(file, line, header, cells) for line, cells in rows]
    if not entries:
        raise TwincapsError(f"{file} has a header but lists no images. Add a row for each.")
    unsplit = [line for (line, _), entry in zip(rows, entries, strict=True) if not entry.split]
    if 0 < len(unsplit) < len(entries):
        raise TwincapsError(
            f"{file}, line {unsplit[0]}: the split is empty. Give every row a split, or none."
        )
    return entries


def _table(file: Path, text: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header is the first row that names both needed columns; its separator is the file's."""
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        for place, (line, cells) in enumerate(rows):
            header = [cell.lower() for cell in cells]
            if "path" in header and "label" in header:
                if twice := [name for name in COLUMNS if header.count(name) > 1]:
                    raise TwincapsError(
                        f"{file}, line {line}: there are two {twice[0]} columns. Remove one."
                    )
                return header, [row for row in rows[place + 1 :] if any(row[1]) and row[1] != cells]
    raise TwincapsError(
        f"{file} has no header with the columns path and label. "
        "Start it with the line path,label (group and split are optional)."
    )


def _entry(file: Path, line: int, header: list[str], cells: list[str]) -> Entry:
    where = f"{file}, line {line}"
    if any(cells[len(header) :]):
        raise TwincapsError(
            f"{where}: {len(cells)} cells under {len(header)} columns. "
            "Put double quotes around any value that holds the separator."
        )
    row = dict(zip(header, cells, strict=False))
    path, label, group, split = (row.get(name, "") for name in COLUMNS)
    if not path or not label:
        raise TwincapsError(
            f"{where}: the {'label' if path else 'path'} is empty. Fill it in, or remove the row."
        )
    if "\n" in path + label + group:
        raise TwincapsError(f"{where}: a value runs over several lines. Check its double quotes.")
    if split and split.lower() not in SPLIT_NAMES:
        raise TwincapsError(f"{where}: unknown split {split!r}. Use train, val or test.")
    image = file.parent / path.replace("\\", "/")
    return Entry(image, label, group, SPLIT_NAMES.get(split.lower(), ""))
