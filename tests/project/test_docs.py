"""Run what the README and the guides print. On other pages, check that the commands parse."""

import re

import pytest
from omegaconf import OmegaConf

from tests.support.harness import ROOT
from tests.support.makers import config_of
from tests.support.manual import BOOK_COMMANDS, check_commands_parse, run_command, run_guide
from twincaps.reporting import published

GUIDES = [ROOT / "README.md", *sorted(ROOT.glob("docs/guides/*.md"))]
OTHERS = [*sorted(ROOT.glob("docs/*.md")), ROOT / "CHANGELOG.md"]


def unless_for_books(*words):
    return "" if words[0] == "twincaps" and words[1] in BOOK_COMMANDS else run_command(*words)


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_runs_as_printed(page, not_about_figures):
    printed = run_guide(page, unless_for_books)
    shown = re.findall(r"^(examples/\S+) +(\w+) +(yes|no)", page.read_text(), re.M)
    assert len(shown) == len(re.findall(r"^examples/", page.read_text(), re.M))
    assert shown or page.name != "README.md"
    for path, label, known in shown:
        assert re.search(rf"{path} +{label} +{known} ", printed)


@pytest.mark.parametrize("page", OTHERS, ids=lambda page: page.stem)
def test_other_pages_give_commands_that_parse(page):
    check_commands_parse(page)


@pytest.mark.parametrize(
    "page", [*GUIDES, *OTHERS, *sorted(ROOT.glob("docs/books/*.md"))], ids=lambda page: page.stem
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    assert links, "Every page leads to another."
    for target, anchor in links:
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_every_documented_key_exists():
    variants = [[], ["data=folder", "couples=listed", "logger=wandb"], ["data=omniglot"]]
    variants += [
        ["experiment=as_published"],
    ]
    variants += [["model=backbone"], ["model=protonet", "data=omniglot_vinyals"], ["data=dataset"]]
    configs = [OmegaConf.create(config_of(*overrides)) for overrides in variants]
    text = (ROOT / "docs/configuration.md").read_text().split("## Keys")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \|", text, re.M)
    keys = [key.strip("`") for row in rows for key in row.split(", ")]
    assert len(keys) > 30
    for key in keys:
        found = [OmegaConf.select(config, key, default=...) for config in configs]
        assert any(value is not ... for value in found), key


def test_each_published_figure_has_its_source():
    sources = (ROOT / "docs/reproduction.md").read_text().split("## The published figures")[1]
    sources = sources.split("\n## ")[0]
    figures = [*published.N_SHOT.values(), *published.MNIST.values(), {20: 80.5}]
    assert all(f"{figure:g}" in sources for own in figures for figure in own.values())
    assert re.search(r"n-way curve.*notebooks", sources)
