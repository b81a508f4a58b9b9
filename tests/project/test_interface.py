"""A program written against a release keeps working: the interface only grows."""

import json
from importlib import import_module

import pytest
from tests.project.surface import MODULES, surface

from tests.harness import ROOT
from twincaps.images import preparation

RELEASES = sorted(ROOT.glob("tests/fixtures/interface/*.json"))


def breaks(old, new):
    """Whether some call of the old parameters would fail, or mean something else."""
    by_position = [each for each in old if not each.startswith("*")]
    kept = all(
        found == each or ("=" not in each and found.startswith(f"{each}="))
        for each, found in zip(by_position, new + [""] * len(old), strict=False)
    )
    named = set(old[len(by_position) :]) <= set(new)
    optional = all("=" in each or each in old for each in new)
    return not (kept and named and optional)


@pytest.mark.parametrize(
    ("new", "broken"),
    [
        ("a b=1 *c=2", False),
        ("a=0 b=1 d=3 *c=2 *e=4", False),
        ("b=1 a *c=2", True),
        ("a b=5 *c=2", True),
        ("a b=1", True),
        ("a b=1 *c=2 *d", True),
    ],
)
def test_what_counts_as_a_break(new, broken):
    assert breaks(["a", "b=1", "*c=2"], new.split()) == broken


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_nothing_that_was_released_has_gone_or_changed(release):
    then, now = json.loads(release.read_text()), surface()
    assert len(then["signatures"]) > 40
    # The default has always been the newest version. What is stored names its own.
    then["signatures"]["twincaps.data.Preparation"][-1] = f"version={preparation.VERSION}"
    for name, old in then["signatures"].items():
        assert not breaks(old, now["signatures"][name]), name
    for part in ("commands", "config"):
        for name, old in then[part].items():
            assert set(old) <= set(now[part][name]), name


@pytest.mark.parametrize("name", MODULES)
def test_every_public_name_is_documented(name):
    manual = (ROOT / "docs/interface.md").read_text()
    assert [each for each in import_module(name).__all__ if f"`{each}" not in manual] == []
