"""docs/interface.md and the code name the same things."""

import re
from importlib import import_module

import pytest

from tests.support.harness import ROOT
from tests.support.manual import check_commands_are_documented
from twincaps import Recognizer

MANUAL = (ROOT / "docs/interface.md").read_text()
MODULES = [
    "twincaps",
    "twincaps.data",
    "twincaps.models",
    "twincaps.training",
    "twincaps.classifiers",
]


@pytest.mark.parametrize("name", MODULES)
def test_every_public_name_is_documented(name):
    assert [each for each in import_module(name).__all__ if f"`{each}" not in MANUAL] == []


@pytest.mark.parametrize("name", MODULES[1:])
def test_every_documented_name_exists(name):
    (row,) = re.findall(rf"^\| `{name}` \|(.*)", MANUAL, re.M)
    assert set(re.findall(r"`(\w+)`", row)) == set(import_module(name).__all__)


def test_every_documented_method_exists():
    table = MANUAL.split("| `Recognizer` |")[1].split("\n\n")[0]
    names = re.findall(r"`(\w+)[(`]", " ".join(re.findall(r"^\| (`.*?) \|", table, re.M)))
    assert len(names) > 10 and all(hasattr(Recognizer, name) for name in names)


def test_every_documented_command_and_flag_exists():
    check_commands_are_documented(ROOT / "docs/interface.md", "")
