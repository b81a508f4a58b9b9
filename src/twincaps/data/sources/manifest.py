"""A CSV that lists images: a path, a label, and optionally a group and a split."""

from pathlib import Path
from typing import NamedTuple

from twincaps.data.spreadsheet import read_table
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
    rows = read_table(file, COLUMNS[:2], COLUMNS[2:])
    if rows is None:
        raise TwincapsError(
            f"{file} has no header with the columns path and label. "
            "Start it with the line path,label (group and split are optional)."
        )
    entries = [_entry(file, line, row) for line, row in rows]
    if not entries:
        raise TwincapsError(f"{file} has a header but lists no images. Add a row for each.")
    unsplit = [line for (line, _), entry in zip(rows, entries, strict=True) if not entry.split]
    if 0 < len(unsplit) < len(entries):
        raise TwincapsError(
            f"{file}, line {unsplit[0]}: the split is empty. Give every row a split, or none."
        )
    return entries


def read_split_lists(folder: Path) -> list[Entry]:
    """miniImageNet's layout: images/ beside train.csv, val.csv and test.csv. Else nothing."""
    entries = []
    for file in sorted(folder.glob("*.[cC][sS][vV]")) if (folder / "images").is_dir() else []:
        if (split := file.stem.lower()) in SPLIT_NAMES:
            if (rows := read_table(file, ("filename", "label"), ())) is None:
                raise TwincapsError(f"{file} has no header. Start it with the line filename,label.")
            for line, row in rows:
                path = row["filename"] and str(Path("images", row["filename"]))
                entries.append(
                    _entry(file, line, row | {"path": path, "group": "", "split": split})
                )
    return entries


def _entry(file: Path, line: int, row: dict[str, str]) -> Entry:
    where = f"{file}, line {line}"
    path, label, group, split = (row[name] for name in COLUMNS)
    if not path or not label:
        raise TwincapsError(
            f"{where}: the {'label' if path else 'path'} is empty. Fill it in, or remove the row."
        )
    if split and split.lower() not in SPLIT_NAMES:
        raise TwincapsError(f"{where}: unknown split {split!r}. Use train, val or test.")
    image = file.parent / path.replace("\\", "/")
    return Entry(image, label, group, SPLIT_NAMES.get(split.lower(), ""))
