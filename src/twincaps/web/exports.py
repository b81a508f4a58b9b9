"""Take a workspace's work away: its pages' text or XML, and its alphabet."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

from twincaps.formats.model_file import save_model
from twincaps.formats.workspace_records import Page
from twincaps.images.decoding import encoded
from twincaps.images.shades import for_display
from twincaps.pages.export.xml import as_xml
from twincaps.web.desk import Desk


def write_alphabet(desk: Desk, file: Path) -> None:
    """As `enroll` writes it."""
    alphabet = desk.alphabet
    alphabet.check_has_symbols()
    save_model(desk.model, file, alphabet.index.references)


def write_text(desk: Desk, pages: Sequence[Page], file: Path) -> None:
    """An empty line parts the pages."""
    file.write_bytes("\n".join(desk.read(page).transcription.text for page in pages).encode())


def write_xml(desk: Desk, pages: Sequence[Page], kind: str, file: Path) -> None:
    """A zip with each page's XML, and the upright picture that it names."""
    taken: set[str] = set()
    with ZipFile(file, "w") as archive:
        for page in pages:
            name = stem(page)
            while name.casefold() in taken:
                name += f"-{page.number}"
            taken.add(name.casefold())
            sheet = desk.read(page)
            archive.writestr(f"{name}.png", encoded(for_display(desk.picture(page))))
            text = as_xml(kind, sheet.transcription, f"{name}.png", page.direction, sheet.spelling)
            archive.writestr(f"{name}.{kind}.xml", text)


def stem(page: Page) -> str:
    """One that any disk takes, and that stays in its folder."""
    name = re.sub(r'[\x00-\x1f/\\<>:"|?*]', "_", PurePosixPath(page.name).stem).strip(". ")[:60]
    return (name or "page") + (f"-p{page.part}" if page.part else "")
