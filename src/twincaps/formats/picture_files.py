"""The files that folders of pictures or pages stand for."""

import os
from functools import cache
from pathlib import Path

from twincaps.data.layouts.files import is_xml
from twincaps.formats.outputs import Outputs
from twincaps.images.listing import image_files, natural_order

PAGE_COPY = ".page.png"  # the picture that a page's XML names, where its own file will not do


def picture_files(given: list[str]) -> list[str]:
    """A folder with no images stands for itself, and so fails like any file that is no image."""
    outputs = cache(Outputs)

    def is_our_copy(path: Path) -> bool:
        """So that a command that writes among its pictures can run again."""
        return path.name.endswith(PAGE_COPY) and outputs(path.parent).is_ours(path.name)

    files = []
    for each in given:
        inside = image_files(Path(each)) if is_folder(each) else []
        files += [str(path) for path in inside if not is_our_copy(path)] or [each]
    return files


def page_paths(given: list[str]) -> list[str]:
    """As `picture_files`, but a folder that has only PAGE or ALTO files stands for those."""
    paths = []
    for each in picture_files(given):
        inside = filter(is_xml, Path(each).iterdir()) if is_folder(each) else []
        paths += sorted(map(str, inside), key=natural_order) or [each]
    return paths


def is_folder(path: str) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path would take "" for ".", and raise on a long name)
