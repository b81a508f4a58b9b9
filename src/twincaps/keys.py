"""A key takes effect, or is refused with the nearest known one."""

import inspect
from collections.abc import Callable, Collection, Iterable
from difflib import SequenceMatcher
from typing import Any

from twincaps.errors import UsageError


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
