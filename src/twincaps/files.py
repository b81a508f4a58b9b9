"""Files that are replaced whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from twincaps.errors import TwincapsError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(target: PathLike) -> Iterator[Path]:
    """Yield a path to write to, which takes the target's place only if the block succeeds."""
    target = Path(target)
    # Beside the target, since a rename is only atomic within one file system.
    partial = target.parent / f".{uuid.uuid4().hex[:12]}.partial{target.suffix}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(target)
    except OSError as error:
        raise TwincapsError(
            f"Cannot write {target}: {error.strerror or error}. Any earlier file there is "
            "unchanged. Free some space, or choose a folder that you can write to."
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_whole(target: PathLike, content: str | bytes) -> None:
    with replacing(target) as partial:
        partial.write_bytes(
            content.encode(errors="backslashreplace") if isinstance(content, str) else content
        )
