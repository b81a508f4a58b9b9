"""Every stored format carries a version."""

from twincaps.errors import TwincapsError
from twincaps.files import PathLike


def check_format(path: PathLike, found: object, supported: int) -> None:
    if type(found) is not int or found < 1:
        raise TwincapsError(f"{path} has no format version: it is damaged, or not from twincaps.")
    if found > supported:
        raise TwincapsError(
            f"{path} has format version {found}, which is newer than this twincaps reads "
            f"({supported}). Upgrade twincaps."
        )
