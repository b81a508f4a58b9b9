"""`cut` and `discover`, which make a folder of references."""

import csv
import io
import os
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from PIL import Image

from twincaps.cli.answers import Failure, Query
from twincaps.cli.inputs import each_page, picture_files
from twincaps.cli.model_commands import opened
from twincaps.errors import TwincapsError, UsageError
from twincaps.files import write_whole
from twincaps.images.listing import is_hidden
from twincaps.pages.chart import cut_chart
from twincaps.pages.discovery import Found, find_symbols, kinds_of
from twincaps.pages.labels import read_labels
from twincaps.progress import log, progress_bar
from twincaps.recognition import meanings
from twincaps.reporting.escaping import for_spreadsheet, for_terminal
from twincaps.reporting.html import picture_address, write_page

CONTACT_SHEET, MAX_SHOWN = "contact-sheet.html", 12
MAX_NAME = 200  # bytes

Classes = dict[str, dict[str, Image.Image]]  # for each label, its pictures by their files' stems


def cut(arguments: Namespace) -> None:
    _check_is_free(arguments.out)
    pictures = []
    for rows in each_page(arguments.chart, lambda _, picture: cut_chart(picture)):
        if isinstance(rows, Failure):
            raise TwincapsError(rows.error)
        if arguments.direction == "rtl":
            rows = [row[::-1] for row in rows]
        pictures += [cutout.picture for row in rows for cutout in row]
    if not pictures:
        raise TwincapsError(f"No symbols were found in {arguments.chart}. Is it a chart?")
    named = [(number, "") for number in _numbers(len(pictures))]
    if arguments.labels:
        named = read_labels(arguments.labels, len(pictures))
    classes: Classes = {}
    for (label, _), number, picture in zip(named, _numbers(len(named)), pictures, strict=True):
        classes.setdefault(label, {})[number] = picture
    _write(arguments.out, classes, {label: text for label, text in named if text})


def discover(arguments: Namespace) -> None:
    _check_is_free(arguments.out)
    model, _ = opened(arguments.model, arguments)
    paths, symbols, failed = picture_files(arguments.pages), [], 0

    def find(query: Query, picture: Image.Image) -> list[Found]:
        page = Path(query.path).stem[:40] + (f"-p{query.page}" if query.page else "")
        return find_symbols(picture, page, model, arguments.direction == "ttb")

    for path in progress_bar("Finding symbols", len(paths), paths):
        for found in each_page(path, find):
            if isinstance(found, Failure):
                failed += 1
                log.error("%s", for_terminal(found.error))
            else:
                symbols += found
    if not symbols:
        raise TwincapsError("No writing was found, so there is nothing to group.")
    kinds = kinds_of(symbols, model)
    classes = {
        label: {
            "-".join(map(str, [number, each.page, *each.cutout.box])): each.cutout.picture
            for number, each in zip(_numbers(len(kind)), kind, strict=True)
        }
        for label, kind in zip(_numbers(len(kinds)), kinds, strict=True)
    }
    _write(arguments.out, classes, {})
    if failed:
        raise TwincapsError(f"{failed:,} of the pages could not be read.")


def _numbers(count: int) -> list[str]:
    return [f"{number:0{max(2, len(str(count)))}}" for number in range(1, count + 1)]


def _check_is_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is there already, and is never overwritten. Name a new folder.")


def _write(folder: Path, classes: Classes, texts: Mapping[str, str]) -> None:
    """The folder appears whole, or not at all."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=folder) as scratch:
            _fill(Path(scratch), classes, texts)
            for made in list(Path(scratch).iterdir()):
                made.rename(folder / made.name)
    except OSError as error:
        raise TwincapsError(f"Cannot write {folder}: {error.strerror or error}.") from error
    count = sum(map(len, classes.values()))
    print(f"Saved {count:,} symbols of {len(classes):,} classes. Check {folder / CONTACT_SHEET}")


def _fill(folder: Path, classes: Classes, texts: Mapping[str, str]) -> None:
    rows, shown = [], []
    for place, (label, pictures) in enumerate(classes.items(), 1):
        name = label
        # Some disks take a and A for one name.
        if not _can_name_a_folder(label) or (folder / label).exists():
            name = f"{quote(label, safe='').lstrip('.')[:40]}~{place}"
        (folder / name).mkdir()
        for stem, picture in pictures.items():
            picture.save(folder / name / f"{stem}.png")
        if name != label or label in texts:
            rows.append([name, texts.get(label, label)])
        few = list(pictures.values())[:: -(-len(pictures) // MAX_SHOWN)]
        shown.append(
            {"label": label, "count": len(pictures), "pictures": map(picture_address, few)}
        )
    write_page(folder / CONTACT_SHEET, "contact_sheet.html", title="Symbols", kinds=shown)
    if rows:
        table = io.StringIO()
        csv.writer(table).writerows(map(for_spreadsheet, row) for row in [meanings.COLUMNS, *rows])
        write_whole(folder / meanings.FILE_NAME, "\ufeff" + table.getvalue())


def _can_name_a_folder(label: str) -> bool:
    barred = '/\\<>:"|?*' if os.name == "nt" else "/"
    is_ours = label.lower() in (CONTACT_SHEET, meanings.FILE_NAME)
    is_plain = not any(ord(each) < 32 for each in label)
    return (
        is_plain
        and len(label.encode()) < MAX_NAME
        and not (set(label) & set(barred) or is_hidden(label) or is_ours)
    )
