"""The commands' readers take paths, and a browser sends bytes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from twincaps.errors import TwincapsError


@contextmanager
def as_file(name: str, content: bytes) -> Iterator[Path]:
    """Their messages call it by our `name`."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(content)
        try:
            yield path
        except TwincapsError as error:
            raise TwincapsError(str(error).replace(str(path), name)) from error
