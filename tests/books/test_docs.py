import re

import httpx2
import pytest
from omegaconf import OmegaConf

from tests.support.harness import ROOT, SHORT, call
from tests.support.makers import config_of
from tests.support.manual import (
    BOOK_COMMANDS,
    check_commands_are_documented,
    check_commands_parse,
    run_command,
    run_guide,
)
from tests.support.serving import serving
from tests.support.writing_rule import commands_of
from twincaps import books
from twincaps.books.learning import learner

DOCS = ROOT / "docs/books"
GUIDES = [DOCS / f"{name}.md" for name in ("README", "pages", "typed-lines", "serve")]
FEW_PAGES = (
    *("data.composed=2", "data.batches.crops=2", "data.batches.validation_batches=1"),
    "data.symbols._target_=twincaps.data.Glyphs",
)


@pytest.fixture(autouse=True)
def few_steps(monkeypatch, not_about_figures):
    for name in ("STEPS", "STEPS_FROM_TYPED"):
        monkeypatch.setattr(learner, name, 5)


def run_line(*words):
    if words[:2] == ("twincaps", "serve"):
        with serving(*words[2:]) as server:
            assert httpx2.get(server.address, trust_env=False).is_success
        return ""
    if "experiment=line_finder" in words:
        return call(*words[1:], *SHORT[:2], *FEW_PAGES).succeeded().out
    return run_command(*words)


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_runs_as_printed(page):
    run_guide(page, run_line)


def test_the_readmes_commands_run():
    assert set(BOOK_COMMANDS) == commands_of("books")
    printed = run_guide(
        ROOT / "README.md", lambda *words: run_line(*words) if words[1] in BOOK_COMMANDS else ""
    )
    assert "Saved 26 symbols" in printed


@pytest.mark.parametrize("page", sorted({*DOCS.glob("*.md")} - {*GUIDES}), ids=lambda x: x.stem)
def test_other_pages_give_commands_that_parse(page):
    check_commands_parse(page)


def test_every_documented_key_exists():
    configs = [OmegaConf.create(config_of(f"experiment=line_{x}")) for x in ("finder", "reader")]
    keys = re.findall(r"`(data\.[\w.]+)`", (DOCS / "networks.md").read_text())
    assert len(keys) > 5
    for key in keys:
        assert any(OmegaConf.select(each, key, default=...) is not ... for each in configs), key


def test_the_interface_and_the_code_name_the_same_things():
    check_commands_are_documented(page := DOCS / "interface.md", "books")
    (row,) = re.findall(r"^\| `twincaps.books` \|(.*)", page.read_text(), re.M)
    assert {getattr(books, name).__name__ for name in re.findall(r"`(\w+)`", row)} == {
        *books.__all__
    }
