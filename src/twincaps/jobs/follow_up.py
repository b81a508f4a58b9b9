"""Commands to run next. Each runs as printed, from the same folder."""

import shlex
import sys
from itertools import pairwise
from pathlib import Path

CONFIG_DIR = ("--config-dir", "-cd")


def shell_command(name: str, *typed: str, **overrides: object) -> str:
    search_path = [  # a plug-in's groups are found only with its folder
        each
        for before, each in pairwise(sys.argv)
        if typed and (each.split("=")[0] in CONFIG_DIR or before in CONFIG_DIR)
    ]
    arguments = (override(key, value) for key, value in overrides.items())
    return shlex.join([*_twincaps(), name, *search_path, *typed, *arguments])


def sweep_again(name: str, folder: Path) -> str:
    """The command that is running, into this folder. Hydra wants the overrides side by side."""
    typed = [each for each in sys.argv[1:] if not each.startswith("hydra.sweep.dir=")]
    is_override = ["=" in each and not each.startswith("-") for each in typed]
    place = is_override.index(True) if any(is_override) else len(typed)
    place += sum(is_override)
    typed.insert(place, override("hydra.sweep.dir", _from_here(folder)))
    return shlex.join([*_twincaps(), name, *typed])


def _twincaps() -> list[str]:
    python = Path(sys.executable)
    return [str(python if python.parent == Path.cwd() else _from_here(python)), "-m", "twincaps"]


def _from_here(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def override(key: str, value: object) -> str:
    """Hydra's grammar refuses most signs, and all non-ASCII letters, in a bare value."""
    text = str(value)
    if not (text.isascii() and all(c.isalnum() or c in "/._-" for c in text)):
        text = '"' + text.replace("${", r"\${").replace('"', r"\"") + '"'
    return f"{key}={text}"
