"""The files that folders of pictures or pages stand for."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from twincaps.data.layouts.files import is_xml, read_layout, xml_files
from twincaps.errors import ImageError
from twincaps.formats.output_record import PAGE_LINES, PAGE_TEXT, Entry
from twincaps.formats.outputs import Outputs
from twincaps.images.listing import image_files
from twincaps.progress import warn_of

OutputsIn = Callable[[Path], Outputs]


def picture_files(given: list[str]) -> list[str]:
    """A folder with no images stands for itself, and so fails like any file that is no image."""
    return _listed(given, partial(_pictures, outputs=cache(Outputs)))


def page_paths(given: list[str], takes_xml: bool = True) -> list[str]:
    """As `picture_files`, but in a folder, a PAGE or ALTO file takes the place of its picture.

    Unless it `takes_xml`, that holds only for a folder with no pictures.
    """
    return _listed(given, partial(_pages, outputs=cache(Outputs), takes_xml=takes_xml))


def pictures_of(paths: Iterable[str]) -> list[str]:
    """Each file itself, or the picture that it names if it is XML."""
    found = []
    for path in paths:
        with suppress(ImageError):  # reading it will say so
            found.append(str(read_layout(Path(path)).picture) if is_xml(path) else path)
    return found


def page_copy(picture: Path, outputs: Outputs) -> list[Entry]:
    """Its entries in the record, if twincaps put it beside a page's XML."""
    # The record's first version has no kinds.
    kinds = (PAGE_TEXT, PAGE_LINES, *[""] * picture.name.endswith(".page.png"))
    return [each for each in outputs.entries(picture.name) if each.origin.kind in kinds]


def is_folder(path: str) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path would take "" for ".", and raise on a long name)


def _listed(given: list[str], inside: Callable[[Path], list[Path]]) -> list[str]:
    found = ([*map(str, inside(Path(each)))] if is_folder(each) else [] for each in given)
    return [path for each, own in zip(given, found, strict=True) for path in own or [each]]


def _pictures(folder: Path, outputs: OutputsIn) -> list[Path]:
    """Less our own copies, so that a command that writes among its pictures can run again."""
    return [path for path in image_files(folder) if not page_copy(path, outputs(path.parent))]


def _pages(folder: Path, outputs: OutputsIn, takes_xml: bool) -> list[Path]:
    pictures = {path.resolve(): path for path in _pictures(folder, outputs)}
    pages, unused = dict(pictures), []
    are_ours = {path: outputs(path.parent).is_ours(path.name) for path in xml_files(folder)}
    for path in sorted(are_ours, key=are_ours.__getitem__):  # a person's file comes before ours
        if pictures and are_ours[path]:
            continue
        try:
            layout = read_layout(path)
        except ImageError as error:
            unused += [f"{path}: {error}"] if pictures else []
            pages |= {} if pictures else {path: path}  # reading it will say why
            continue
        picture = layout.picture.resolve()
        if is_xml(pages.get(picture, "")):
            unused += [] if are_ours[path] else [f"{path}: {pages[picture]} is of the same page"]
        elif not pictures or (takes_xml and picture in pictures and layout.entries):
            pages[picture] = path
        else:
            unused.append(f"{path}: name this file itself to use its lines")
    warn_of("These XML files are not used", unused)
    order = {path: place for place, path in enumerate(are_ours)}
    return list(pages.values()) if pictures else sorted(pages.values(), key=order.__getitem__)
