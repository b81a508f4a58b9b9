"""Keep the folders of the user's machine out of the files that are made to be passed on."""

import os
import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

PATH_KEYS = ("path", "init", "model_path", "resume")


def file_name(path: object) -> str:
    """The last part of a path of any system."""
    return PureWindowsPath(str(path)).name


def names_in_common_folder(paths: Iterable[str]) -> dict[str, str]:
    """Each path, from the deepest folder that holds them all."""
    parts = {path: Path(os.path.abspath(path)).parts for path in paths}  # noqa: PTH100 (no links)
    levels = zip(*(own[:-1] for own in parts.values()), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    is_apart = shared < 2  # and so each would show its whole path
    return {path: "/".join(own[-1 if is_apart else shared :]) for path, own in parts.items()}


def shortest_tail(path: object, others: Iterable[object]) -> str:
    """Its last part, with as few of its folders as tell it from the other paths."""
    parts = PureWindowsPath(str(path)).parts
    rivals = [PureWindowsPath(str(own)).parts for own in others if own and own != path]
    lengths = range(1, len(parts) + 1)
    count = next((n for n in lengths if all(own[-n:] != parts[-n:] for own in rivals)), len(parts))
    return "/".join(part.strip("\\") for part in parts[-count:])


def without_folders(value: Any, key: str = "") -> Any:
    """Settings, with each path cut down to its last part."""
    if isinstance(value, dict):
        return {name: without_folders(each, str(name)) for name, each in value.items()}
    if isinstance(value, list):
        return shown_overrides(value) if key == "overrides" else [*map(without_folders, value)]
    return file_name(value) if isinstance(value, str) and _is_path(value, key) else value


def shown_overrides(overrides: Iterable[str]) -> list[str]:
    """Hydra's own only say where the job ran."""
    shown = []
    for each in overrides:
        key, _, value = each.partition("=")
        if not key.lstrip("+~").startswith("hydra."):
            bare = value.strip("\"'")
            is_path = _is_path(bare, key.rpartition(".")[2].lstrip("+~"))
            shown.append(f"{key}={value.replace(bare, file_name(bare))}" if is_path else each)
    return [text_without_folders(each) for each in shown]


def text_without_folders(text: str, paths: Iterable[object] = ()) -> str:
    """A message. A folder may have spaces in its name, so give the paths that it might name."""
    known = {folder for path in (*paths, Path.cwd() / "x") for folder in Path(str(path)).parents}
    for folder in sorted((f for f in known if f.name), key=lambda f: -len(str(f))):
        text = text.replace(f"{folder}{os.sep}", "")
    return re.sub(r"(?<![\w.:/])(~|[A-Z]:)?([/\\][^/\\\s'\"]+)+[/\\]", "", text)


def _is_path(value: str, key: str) -> bool:
    is_rooted = PurePosixPath(value).is_absolute() or PureWindowsPath(value).is_absolute()
    is_here = "/" in value and os.path.exists(value)  # noqa: PTH110 (Path raises on a long name)
    return key in PATH_KEYS or is_rooted or is_here or value.startswith(("~/", "./", "../"))
