"""Settings that a small data set cannot meet."""

from collections.abc import Collection
from dataclasses import dataclass

from twincaps.errors import UsageError
from twincaps.progress import log


@dataclass(frozen=True)
class Limits:
    """A default shrinks to fit, with a note. A setting that the user typed is an error."""

    typed: Collection[str] = ()

    def fit(self, key: str, wanted: int, available: int, where: str) -> int:
        if wanted <= available:
            return wanted
        if key in self.typed:
            raise UsageError(
                f"{key}={wanted} is more than {where} allows, which is {available}. "
                f"Set {key}={available}, or add data."
            )
        log.info("Note: %s shrinks from %d to %d to fit %s.", key, wanted, available, where)
        return available
