"""Find the images in a folder, passing over hidden, system and other files."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from twincaps.errors import TwincapsError
from twincaps.progress import warn_of

SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".gif"),
    *(".heic", ".heif", ".avif", ".jp2", ".j2k", ".jpx", ".pgm", ".ppm", ".pbm", ".pdf"),
}
# Notes, labels and what systems leave beside pictures. Nobody takes these for one.
COMPANIONS = {
    *("", ".txt", ".md", ".csv", ".tsv", ".json", ".yaml", ".xml", ".html"),
    *(".xmp", ".db", ".ini"),
}
SYSTEM_FOLDERS = {"__macosx", "$recycle.bin", "@eadir", "system volume information"}


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in SYSTEM_FOLDERS


def natural_order(name: str) -> tuple[list[str | int], str]:
    """As a file manager has it: 2 before 10, a beside A, and a name before its longer ones."""
    parts = re.split(r"(\d+)", Path(name).stem.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name


def files_below(folder: Path) -> Iterator[Path]:
    """In natural order, through links, and without the hidden ones."""
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        here = Path(parent)
        above = {path.resolve() for path in (here, *here.parents)} if folders else set()
        folders[:] = [
            name
            for name in sorted(folders, key=natural_order)
            if not is_hidden(name) and (here / name).resolve() not in above
        ]
        yield from (here / name for name in sorted(names, key=natural_order) if not is_hidden(name))


def image_files(folder: Path) -> Iterator[Path]:
    """Every image below `folder`, in natural order. A warning names what cannot be read."""
    if not folder.is_dir():
        raise TwincapsError(f"There is no folder {folder}. Check the path.")
    passed_over, dangling = [], []
    for path in files_below(folder):
        if path.suffix.lower() in SUFFIXES:
            yield path
        elif not path.exists():
            dangling.append(str(path))
        elif path.suffix.lower() not in COMPANIONS:
            passed_over.append(str(path))
    warn_of(f"Passed over {len(passed_over):,} files of a kind that cannot be read", passed_over)
    warn_of(f"Passed over {len(dangling):,} links that lead nowhere", dangling)


def given_files(
    given: list[str], inside: Callable[[Path], Iterable[Path]] = image_files
) -> list[str]:
    """A folder with no images stands for itself, and so fails like any file that is no image."""
    found = ([*map(str, inside(Path(each)))] if is_folder(each) else [] for each in given)
    return [path for each, own in zip(given, found, strict=True) for path in own or [each]]


def is_folder(path: str) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path would take "" for ".", and raise on a long name)


def _refuse(error: OSError) -> None:
    raise TwincapsError(f"Cannot read the folder {error.filename}: {error.strerror}.")


def images_by_class(folder: Path) -> dict[str, list[Path]]:
    """A subfolder for each class, or a file for each class, named by its stem."""
    classes: dict[str, list[Path]] = {}
    for path in image_files(folder):
        parts = path.relative_to(folder).parts
        classes.setdefault("/".join(parts[:-1]) or path.stem, []).append(path)
    if not classes:
        raise TwincapsError(
            f"{folder} has no images. Give it a subfolder or an image file for each class."
        )
    return classes


def file_stamp(path: Path) -> str:
    """Text that changes when the file does."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return "missing"
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
