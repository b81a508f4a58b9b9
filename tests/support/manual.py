"""Run what a page of the docs prints, cut short."""

import os
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

from tests.support.harness import FEW_GLYPHS, ROOT, SHORT, call, run, twincaps
from tests.support.makers import SMALL_DINO, class_folders, saved_backbone
from tests.support.writing_rule import commands_of
from twincaps.cli.main import parser

BOOK_COMMANDS = ("cut", "discover", "learn", "segment", "serve", "transcribe")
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
    if "task=" in text:
        return [*arguments, *SHORT[:2], *FEW_GLYPHS]
    if "evaluation=episodes" in text:
        extra += ["evaluation.ways=3", "evaluation.episodes=4"]
        extra += ["seed=0", "model=perceptron,relationnet"] * ("seed=" in text)
    elif "experiment=table" in text:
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


def run_guide(page, run_line):
    """`run_line` gets each command's words. This returns all that they printed."""
    shutil.copytree(ROOT / "examples", "examples")
    class_folders("mine", classes=12, images=6)
    class_folders("birds", 5, 2, first=20), class_folders("runes", 5, 2, first=30)
    Path("mine.csv").write_text(
        "path,label\n" + "".join(f"{p},{p.parent.name}\n" for p in Path("mine").glob("*/*"))
    )
    names, printed = {}, ""
    assert blocks(page)
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
        else:
            printed += "".join(run_line(*words) for words in commands(text))
    return printed


def check_commands_parse(page):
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


def check_commands_are_documented(page, package):
    (choice,) = parser()._subparsers._group_actions
    documented = dict(re.findall(r"^\| `twincaps (\w+)(.*?)` \|", page.read_text(), re.M))
    assert set(documented) == commands_of(package)
    for name, usage in documented.items():
        flags = {flag for action in choice.choices[name]._actions for flag in action.option_strings}
        assert set(re.findall(r"--[\w-]+", usage)) <= flags
