"""Files that are replaced whole or not at all."""

import os
import re
import stat
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from twincaps.errors import TwincapsError

PathLike = str | os.PathLike[str]

PARTIAL = re.compile(r"\.[0-9a-f]{12}\.partial(\..*)?")
SECONDS_TO_SHOW_LIFE = 2


def expanded(path: PathLike) -> str:
    """With the home folder in place of a leading ~, and otherwise as it was typed."""
    return os.path.expanduser(path)  # noqa: PTH111 (Path raises on ~unknown, and takes "" for ".")


@contextmanager
def replacing(target: PathLike, scratch: Path | None = None) -> Iterator[Path]:
    """Yield a path to write to, which takes the target's place and mode if the block succeeds.

    It lies in `scratch`, or beside the target, since a rename is atomic only on one file system.
    """
    target = Path(expanded(target))
    partial = (scratch or target.parent) / f".{uuid.uuid4().hex[:12]}.partial{target.suffix}"
    try:
        partial.parent.mkdir(parents=True, exist_ok=True)
        mode = stat.S_IMODE(target.stat().st_mode) if target.is_file() else None
        if mode is not None:
            partial.touch(0o600)  # the target may be private
        yield partial
        if mode is not None:
            partial.chmod(mode)
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.replace(target)
    except OSError as error:
        raise TwincapsError(
            f"Cannot write {target}: {error.strerror or error}. Any earlier file there is "
            "unchanged. Free some space, or choose a folder that you can write to."
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def as_bytes(content: str | bytes) -> bytes:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def write_whole(target: PathLike, content: str | bytes) -> None:
    with replacing(target) as partial:
        partial.write_bytes(as_bytes(content))


def sync(path: Path) -> None:
    """Put a file's content, or a folder's list of files, on the disk itself."""
    if sys.platform == "win32" and path.is_dir():  # which cannot be opened there
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # whose fsync leaves it in the drive's cache
            import fcntl

            with suppress(OSError):  # a network disk has no such call
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)


def clear_partials(folder: Path) -> None:
    """Delete what a killed process left. A live one's files grow or go within moments."""

    def partials() -> set[tuple[Path, int]]:
        found = set()
        for path in folder.glob(".*.partial*"):
            with suppress(OSError):
                found |= {(path, path.stat().st_size)} if PARTIAL.fullmatch(path.name) else set()
        return found

    if seen := partials():
        time.sleep(SECONDS_TO_SHOW_LIFE)
        for path, _ in seen & partials():
            with suppress(OSError):
                path.unlink()
