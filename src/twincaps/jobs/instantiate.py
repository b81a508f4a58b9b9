"""The one way from settings with a `_target_` to an object."""

import inspect
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pkgutil import resolve_name
from typing import Any, TypeVar

from twincaps.errors import UsageError
from twincaps.formats.run_folder import Config
from twincaps.keys import refuse_unknown_arguments
from twincaps.models.model_file import MALFORMED

Made = TypeVar("Made")
NOT_ARGUMENTS = ("_target_", "_partial_")


def instantiate(settings: Config, group: str, *arguments: object, **parts: object) -> Any:
    """`group` is the settings' dotted key, for messages."""
    with settings_of(group):
        return factory(settings, group)(*arguments, **parts)


def factory(settings: Config, group: str, leaving: Collection[str] = ()) -> partial[Any]:
    """A `_target_` with its arguments. Hydra's `instantiate` would resolve `${...}` again."""
    with settings_of(group):
        target = resolve_name(settings["_target_"])
        named = {k: v for k, v in settings.items() if k not in (*NOT_ARGUMENTS, *leaving)}
        refuse_unknown_arguments(group, named, target, leaving)
        return partial(target, **{k: built(v, f"{group}.{k}") for k, v in named.items()})


def function_or_object(settings: Config, group: str) -> Any:
    """For a part that is called later: a class is built now, and a function keeps its arguments."""
    made = factory(settings, group)
    return instantiate(settings, group) if inspect.isclass(made.func) else made


def built(value: Any, group: str) -> Any:
    """An argument may be a `_target_` itself."""
    if isinstance(value, list):
        return [built(each, group) for each in value]
    if isinstance(value, dict) and "_target_" in value:
        return factory(value, group) if value.get("_partial_") else instantiate(value, group)
    return value


def filled(kind: Callable[..., Made], settings: Config, group: str) -> Made:
    """For a group whose class is fixed."""
    with settings_of(group):
        refuse_unknown_arguments(group, settings, kind)
        return kind(**settings)


def open_arguments(settings: Config, group: str) -> set[str]:
    """Those that its `_target_` names and its keys do not give. `**kwargs` leads to its base's."""
    with settings_of(group):
        target, names = resolve_name(settings["_target_"]), set[str]()
        for each in getattr(target, "__mro__", [target]):
            parameters = inspect.signature(each).parameters if each is not object else {}
            names |= parameters.keys()
            if all(own.kind != own.VAR_KEYWORD for own in parameters.values()):
                break
        return names - settings.keys()


@contextmanager
def settings_of(group: str) -> Iterator[None]:
    """Building from a config fails in Python's words. Say which group they are about."""
    try:
        yield
    except KeyError as error:
        raise UsageError(f"The `{group}` settings need the key {error}.") from error
    except (*MALFORMED, ImportError, AssertionError) as error:
        raise UsageError(
            f"The `{group}` settings do not work: {error}. Check them with --cfg job."
        ) from error
