"""The file that names a chart's symbols, as people type it or as a spreadsheet saves it."""

from pathlib import Path

from twincaps.data.spreadsheet import SEPARATORS, as_typed, read_table, read_text, split_rows
from twincaps.errors import TwincapsError


def read_labels(
    file: Path, count: int, look: str = "cut the chart with no labels, and open its contact sheet"
) -> list[tuple[str, str]]:
    """Each symbol's label and text. Of the ways to read the file, it takes one that has `count`."""
    if (rows := read_table(file, ["label"], ["text"])) is not None:
        readings = [
            [(as_typed(row["label"]), as_typed(row["text"])) for _, row in rows if row["label"]]
        ]
    else:
        readings = [[(label, "") for label in labels] for labels in _readings(file)]
    for reading in readings:
        if len(reading) == count:
            return reading
    nearest = min(map(len, readings), key=lambda found: abs(found - count))
    raise TwincapsError(
        f"{file} has {nearest} labels, and the chart has {count} symbols. Put one label on each "
        f"line. To see what was found, {look}."
    )


def _readings(file: Path) -> list[list[str]]:
    """As a table laid out like the chart, a label on each line, or labels between spaces."""
    text = read_text(file)
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    tables = {
        separator: [
            as_typed(cell) for _, row in split_rows(file, text, separator) for cell in row if cell
        ]
        for separator in SEPARATORS
    }
    everywhere = [
        own for own in tables if all(own in line for line in text.split("\n") if line.strip())
    ]
    column = [_unquoted(line) for line in lines if line.strip(",;") or len(line) == 1]
    return [*(tables[own] for own in everywhere), column, *tables.values(), text.split()]


def _unquoted(line: str) -> str:
    is_quoted = len(line) > 2 and line[0] == line[-1] == '"'
    return as_typed(line[1:-1].replace('""', '"') if is_quoted else line)
