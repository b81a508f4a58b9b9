"""The public interface as plain data. A release keeps its own, with:

python -m tests.project.surface > tests/fixtures/interface/VERSION.json
"""

import inspect
import json
import re
from importlib import import_module

from tests.harness import ROOT
from twincaps.cli.main import parser

MODULES = ["twincaps", "twincaps.data", "twincaps.models", "twincaps.training"]
# Constructors, and the members that the interface page, the guides and the examples use.
MEMBERS = {
    "Recognizer": "load save add add_folder remove predict verify embed prepare",
    "Preparation": "__call__",
    "DataSource": "samples",
    "Head": "parts",
    "CouplesDataModule": "calibrate",
}


def parameters(function):
    """Each as name, name=default, or with a leading * if it cannot be given by position."""
    return [
        "*" * (each.kind >= each.VAR_POSITIONAL)
        + each.name
        + ("" if each.default is each.empty else f"={_shown(each.default)}")
        for each in inspect.signature(function).parameters.values()
    ]


def _shown(default):
    return "..." if callable(default) else repr(default)


def signatures():
    found = {}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            is_plain = not callable(value) or name in ("TwincapsError", "Head")
            found[path] = [] if is_plain else parameters(value)
            for member in MEMBERS.get(name, "").split():
                found[f"{path}.{member}"] = parameters(getattr(value, member))
    return found


def commands():
    (choice,) = parser()._subparsers._group_actions
    return {
        name: [flag for action in own._actions for flag in action.option_strings or [action.dest]]
        for name, own in choice.choices.items()
    }


def documented_keys():
    text = (ROOT / "docs/configuration.md").read_text().split("## Keys")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \|", text, re.M)
    return [key.strip("`") for row in rows for key in row.split(", ")]


def surface():
    options = [f"{p.parent.name}={p.stem}" for p in sorted(ROOT.glob("conf/*/*.yaml"))]
    return {
        "signatures": signatures(),
        "commands": commands(),
        "config": {"keys": documented_keys(), "options": options},
    }


if __name__ == "__main__":
    print(json.dumps(surface(), indent=1))
