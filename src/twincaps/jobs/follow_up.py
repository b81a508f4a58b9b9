"""Commands to run next. Each runs as printed, from the same folder."""

import shlex
import sys
from itertools import pairwise
from pathlib import Path

CONFIG_DIR = ("--config-dir", "-cd")


def shell_command(name: str, *typed: str, **overrides: object) -> str:
    python = Path(sys.executable)
    if python.is_relative_to(Path.cwd()) and python.parent != Path.cwd():
        python = python.relative_to(Path.cwd())
    search_path = [  # a plug-in's groups are found only with its folder
        each
        for before, each in pairwise(sys.argv)
        if typed and (each.split("=")[0] in CONFIG_DIR or before in CONFIG_DIR)
    ]
    arguments = (override(key, value) for key, value in overrides.items())
    return shlex.join([str(python), "-m", "twincaps", name, *search_path, *typed, *arguments])


def override(key: str, value: object) -> str:
    """Hydra's grammar refuses most signs, and all non-ASCII letters, in a bare value."""
    text = str(value)
    if not (text.isascii() and all(c.isalnum() or c in "/._-" for c in text)):
        text = '"' + text.replace("${", r"\${").replace('"', r"\"") + '"'
    return f"{key}={text}"
