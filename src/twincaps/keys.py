"""A key takes effect or is refused, and a default shrinks to fit a small data set."""

import inspect
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from twincaps.errors import UsageError
from twincaps.progress import log


def nearest(key: str, known: Iterable[str]) -> str:
    """The last part of a dotted key counts most, so that a key in the wrong group finds its own."""

    def likeness(other: str) -> float:
        ours, theirs = (each.rsplit(".")[-1] for each in (key, other))
        return (
            2 * SequenceMatcher(None, ours, theirs).ratio()
            + SequenceMatcher(None, key, other).ratio()
        )

    return max(known, key=likeness)


def refuse_unknown(
    group: str, given: Iterable[str], known: Collection[str], elsewhere: Iterable[str] = ()
) -> None:
    prefix = f"{group}." if group else ""
    for key in given:
        if key not in known:
            others = [*(prefix + each for each in known), *elsewhere] or [group]
            raise UsageError(
                f"There is no key {prefix}{key}, so it would have no effect. "
                f"The nearest is {nearest(f'{prefix}{key}', others)}."
            )


def refuse_unknown_arguments(
    group: str, given: Iterable[str], target: Callable[..., Any], also: Iterable[str] = ()
) -> None:
    parameters = inspect.signature(target).parameters
    if all(each.kind != each.VAR_KEYWORD for each in parameters.values()):
        refuse_unknown(group, given, [*parameters, *also])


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
