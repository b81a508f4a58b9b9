"""Run what the README and the guides print. On other pages, check that the commands parse."""

import os
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

import httpx2
import pytest
from omegaconf import OmegaConf

from tests.harness import FEW_GLYPHS, ROOT, SHORT, call, run, twincaps
from tests.makers import SMALL_DINO, class_folders, config_of, saved_backbone
from tests.serving import serving
from twincaps.books.learning import learner
from twincaps.cli.main import parser
from twincaps.reporting import published

GUIDES = [ROOT / "README.md", *sorted(ROOT.glob("docs/guides/*.md"))]
PAGES = [*GUIDES, *sorted(ROOT.glob("docs/*.md")), ROOT / "CHANGELOG.md"]
DOWNLOADS = re.compile(r"data=(omniglot|mnist)")


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(text):
    text = re.sub(r"python (train|evaluate)\.py", r"twincaps \1", text.replace("\\\n", ""))
    for line in text.splitlines():
        if words := shlex.split(re.sub(r"^([A-Z_]+=\S+ )+", "", line), comments=True):
            yield words


def cut_short(arguments):
    """A few steps, one model of a sweep, and a few glyphs in place of a download."""
    text, extra = " ".join(arguments), ["evaluation.trials=40"]
    if arguments[0] == "train":
        extra += [] if "trainer.max_steps=0" in text else SHORT[:2]
    if "experiment=line_finder" in text:
        few = ["data.composed=2", "data.batches.crops=2", "data.batches.validation_batches=1"]
        return [*arguments, *SHORT[:2], *few, "data.symbols._target_=twincaps.data.Glyphs"]
    if "experiment=table" in text:
        extra += ["model=stacked", "seed=0", "couples.batch_size=4", "evaluation.baselines=[]"]
    elif arguments[0] == "train":
        extra += ["couples.classes=3", "evaluation.protocols=[verification,within]"]
    if "model=backbone" in text:
        saved_backbone("dinov2", **SMALL_DINO)
        extra += ["model.encoder.name=hub", "model.height=28", "model.width=28"]
    if (
        "experiment=" in text
        or DOWNLOADS.search(text)
        or (arguments[0] == "train" and "data=" not in text)
    ):
        extra += ["data=glyphs", *FEW_GLYPHS]
    replaced = {each.split("=")[0] for each in extra}
    kept = [each for each in arguments if each.split("=")[0] not in replaced]
    last = max((place for place, each in enumerate(kept) if "=" in each), default=0)
    return [*kept[: last + 1], *extra, *kept[last + 1 :]]


def run_command(program, *arguments):
    if (program, *arguments[:1]) == ("twincaps", "serve"):
        with serving(*arguments[1:]) as server:
            assert httpx2.get(server.address, trust_env=False).is_success
        return ""
    if program == "twincaps":
        is_a_job = arguments[0] in ("train", "evaluate")
        way = twincaps if "-m" in arguments else call
        return way(*(cut_short(arguments) if is_a_job else arguments)).succeeded().out
    if program == "python":
        with patch.object(sys, "argv", [arguments[0], "2"]):
            runpy.run_path(arguments[0], run_name="__main__")
    elif program == "cp":
        shutil.copy(*arguments)
    elif program == "cd":
        os.chdir(*arguments)
    elif program == "make":
        run("make", "--dry-run", "-C", ROOT, *arguments).succeeded()
    else:
        assert program in ("pip", "source")  # test_install.py has these
    return ""


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_runs_as_printed(page, monkeypatch, not_about_figures):
    for name in ("STEPS", "STEPS_FROM_TYPED"):
        monkeypatch.setattr(learner, name, 5)
    shutil.copytree(ROOT / "examples", "examples")
    class_folders("mine", classes=12, images=6)
    Path("mine.csv").write_text(
        "path,label\n" + "".join(f"{p},{p.parent.name}\n" for p in Path("mine").glob("*/*"))
    )
    names, printed = {}, ""
    assert blocks(page)
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
        else:
            printed += "".join(run_command(*words) for words in commands(text))
    shown = re.findall(r"^(examples/\S+) +(\w+) +(yes|no)", page.read_text(), re.M)
    assert len(shown) == len(re.findall(r"^examples/", page.read_text(), re.M))
    assert shown or page.name != "README.md"
    for path, label, known in shown:
        assert re.search(rf"{path} +{label} +{known} ", printed)


@pytest.mark.parametrize("page", PAGES[len(GUIDES) :], ids=lambda page: page.stem)
def test_other_pages_give_commands_that_parse(page):
    assert len(blocks(page)) == len(re.findall(r"^ *```(sh|python)", page.read_text(), re.M))
    for language, text in blocks(page):
        if language == "python":
            compile(text, page.name, "exec")
            continue
        for program, *arguments in commands(text):
            if program == "twincaps" and arguments[0] in ("train", "evaluate"):
                # A sweep's lists of values, cut to the first.
                one_job = [re.sub(r"=([^\[\"',]+),.*", r"=\1", a) for a in arguments if a != "-m"]
                assert "data:" in call(*one_job, "--cfg", "job").succeeded().out
            elif program == "twincaps":
                assert parser().parse_args(arguments).function


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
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
        ["experiment=line_finder"],
        ["experiment=line_reader"],
        ["experiment=as_published"],
    ]
    variants += [["model=backbone"], ["model=protonet", "data=omniglot_vinyals"]]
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
