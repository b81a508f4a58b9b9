"""Write a folder of references, with its contact sheet and its symbols.csv."""

import csv
import io
import os
import unicodedata
from argparse import Namespace
from collections.abc import Iterable, Mapping
from contextlib import suppress
from urllib.parse import quote

from PIL import Image

from twincaps.errors import OutputRefused
from twincaps.files import PathLike
from twincaps.formats.output_record import Provenance
from twincaps.formats.outputs import Outputs
from twincaps.images.decoding import encoded
from twincaps.images.listing import is_hidden
from twincaps.recognition import meanings
from twincaps.reporting.escaping import for_spreadsheet
from twincaps.reporting.html import picture_address, web_page

CONTACT_SHEET, MAX_SHOWN = "contact-sheet.html", 12
MAX_NAME = 200  # bytes

Classes = dict[str, dict[str, Image.Image]]  # for each label, its pictures by their files' stems


class ReferenceFolder:
    """The folder is one output: a picture that someone has moved or added is a change to it."""

    def __init__(
        self, arguments: Namespace, source: Provenance, inputs: Iterable[PathLike]
    ) -> None:
        self._folder, self._source = arguments.out, source
        self._outputs = Outputs(self._folder, inputs, arguments.overwrite)
        self._earlier = self._files()
        if not arguments.overwrite:
            self._outputs.check(self._earlier, source)
            if bare := [own for own in self._folder.glob("[!.]*/") if not any(own.iterdir())]:
                raise OutputRefused(
                    f"{bare[0]} is there already, so {self._folder} is never overwritten unasked. "
                    "Name a new folder, or pass --overwrite."
                )

    def write(self, classes: Classes, texts: Mapping[str, str]) -> None:
        files = _as_files(classes, texts)
        outdated = [n for n in self._earlier if n not in files and self._outputs.is_ours(n)]
        self._outputs.write(files, self._source)
        for path in (self._folder / name for name in outdated):
            path.unlink()
            with suppress(OSError):  # it holds others
                path.parent.rmdir()
        count, sheet = sum(map(len, classes.values())), self._folder / CONTACT_SHEET
        print(f"Saved {count:,} symbols of {len(classes):,} classes. Check {sheet}")

    def _files(self) -> list[str]:
        below = (own.relative_to(self._folder) for own in self._folder.rglob("*") if own.is_file())
        return [own.as_posix() for own in below if not any(map(is_hidden, own.parts))]


def _as_files(classes: Classes, texts: Mapping[str, str]) -> dict[str, str | bytes]:
    files: dict[str, str | bytes] = {}
    rows, shown, taken = [], [], set()
    for place, (label, pictures) in enumerate(classes.items(), 1):
        name = label
        if not _can_name_a_folder(label) or _on_any_disk(label) in taken:
            name = f"{quote(label, safe='').lstrip('.')[:40]}~{place}"
        taken.add(_on_any_disk(name))
        files |= {f"{name}/{stem}.png": encoded(picture) for stem, picture in pictures.items()}
        if name != label:
            rows.append([label, texts.get(label, label), "", name])
        elif label in texts:
            rows.append([label, texts[label]])
        few = list(pictures.values())[:: -(-len(pictures) // MAX_SHOWN)]
        shown.append(
            {"label": label, "count": len(pictures), "pictures": map(picture_address, few)}
        )
    files[CONTACT_SHEET] = web_page("contact_sheet.html", __package__, title="Symbols", kinds=shown)
    if rows:
        table = io.StringIO()
        csv.writer(table).writerows(map(for_spreadsheet, row) for row in [meanings.COLUMNS, *rows])
        files[meanings.FILE_NAME] = "\ufeff" + table.getvalue()
    return files


def _on_any_disk(name: str) -> str:
    """Some disks take a and A for one name, and the folder may be copied to one."""
    return unicodedata.normalize("NFC", name).casefold()


def _can_name_a_folder(label: str) -> bool:
    barred = '/\\<>:"|?*' if os.name == "nt" else "/"
    is_ours = label.lower() in (CONTACT_SHEET, meanings.FILE_NAME)
    is_plain = not any(ord(each) < 32 for each in label)
    return (
        is_plain
        and len(label.encode()) < MAX_NAME
        and not (set(label) & set(barred) or is_hidden(label) or is_ours)
    )
