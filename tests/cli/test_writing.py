"""The one rule for writing files, and that no file to be passed on names the user's folders."""

import os
import shutil
import time
from pathlib import Path

import pytest
import torch

from tests.support.composing import SANS, printed
from tests.support.harness import MICRO, call, started, twincaps
from tests.support.makers import SMALL_DINO, class_folders, save_glyph, saved_backbone, tiny_model
from tests.support.parts import Dropping
from tests.support.writing_rule import (
    CHECKS,
    commands_of,
    files_that_name_a_folder,
    make_inputs,
    refused,
)
from twincaps import Recognizer
from twincaps.data import Preparation
from twincaps.formats import outputs
from twincaps.models import Siamese, save_model

# `{}` is the folder that the input comes from. Then a file that the command writes.
WRITERS = [
    ("report {}/run --out=out", "out/results.csv"),
    ("predict a/signs {}/signs --html=out.html", "out.html"),
    ("enroll {}/signs out.safetensors", "out.safetensors"),
    ("calibrate {}/signs out.safetensors --model=a/model.safetensors", "out.safetensors"),
    ("explain a/signs/c00/0.png {}/signs/c01/0.png --html=out.html", "out.html"),
    ("export out.onnx --model={}/model.safetensors", "out.onnx"),
]
# These keep a folder of their own, or write nothing.
OTHERS = {"train", "evaluate", "verify", "dashboard"}


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    for seed, name in enumerate("ab"):
        job = (*MICRO, "trainer.max_steps=1", f"seed={seed}", f"hydra.run.dir={folder / name}")
        call("train", *job).succeeded()
    return folder


@pytest.fixture
def inputs(two_runs):
    make_inputs()
    for folder in "ab":
        shutil.copytree(two_runs / folder, f"{folder}/run")
        shutil.copy(two_runs / folder / "model.safetensors", folder)


def test_every_command_that_writes_is_tested_here():
    assert {command.split()[0] for command, _ in WRITERS} | OTHERS == commands_of("")


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize(("command", "written"), WRITERS, ids=lambda each: each[:10])
def test_a_command_keeps_the_rule(inputs, check, command, written):
    check(command, written)


def test_a_folder_that_gains_or_loses_a_picture_is_the_same_source(inputs):
    for change in (
        lambda: None,
        Path("a/signs/c00/0.png").unlink,
        lambda: save_glyph("a/signs/new.png", 9),
    ):
        change()
        call("enroll", "a/signs", "out.safetensors").succeeded()


def test_an_edited_table_is_kept_and_named_by_a_report_and_by_a_sweep(not_about_figures):
    sweep = ("train", "-m", *MICRO, "trainer.max_steps=1", "hydra.sweep.dir=sweep")
    twincaps(*sweep, "seed=0").succeeded()
    (table := Path("sweep/table.tex")).write_text("mine")
    for result in (call("report", "sweep"), twincaps(*sweep, "seed=0,1")):
        assert (
            table.read_text() == "mine" and "table.tex has been changed" in result.succeeded().err
        )
    assert "| 2 |" in Path("sweep/table.md").read_text()
    call("report", "sweep", "--overwrite").succeeded()
    assert "tabular" in table.read_text()


def waiting_before_it_renames():
    """Each goes on once both have their file ready."""
    write = Path.write_bytes

    def waiting(path, content):
        count = write(path, content)
        Path(f"ready-{os.getpid()}").touch()
        while len(list(Path().glob("ready-*"))) < 2:
            time.sleep(0.01)
        return count

    Path.write_bytes = waiting
    outputs.clear_partials = lambda folder: None  # it would take the other's for a dead one's


def test_of_two_commands_that_write_one_name_one_wins_and_the_other_is_told(inputs):
    with (
        started("enroll", "a/signs", "out.safetensors", prepare=waiting_before_it_renames) as a,
        started("enroll", "b/signs", "out.safetensors", prepare=waiting_before_it_renames) as b,
    ):
        results = {"c00": a.result(), "c02": b.result()}
    (winner,) = [label for label, result in results.items() if result.code == 0]
    assert winner in Recognizer.load("out.safetensors").labels
    assert sum("Another command wrote" in result.err for result in results.values()) == 1


def test_a_run_a_sweep_and_an_evaluation_replace_nobodys_files(inputs):
    job = (*MICRO, "trainer.max_steps=1")
    Path("mine").mkdir()
    for name in ("config.yaml", "results.csv"):
        Path("mine", name).write_text("someone's own")
    refused("train", *job, "hydra.run.dir=mine", cause="config.yaml")
    refused("train", "-m", *job, "hydra.sweep.dir=mine", cause="results.csv")
    for _ in range(2):
        call("evaluate", "model_path=a/run/model.safetensors", "hydra.run.dir=out").succeeded()
    refused("evaluate", "model_path=b/run/model.safetensors", "hydra.run.dir=out")


def test_no_file_that_is_made_to_be_passed_on_names_a_folder(tmp_path, monkeypatch):
    (home := tmp_path / "telltale files").mkdir()
    monkeypatch.chdir(home)
    signs = class_folders(home / "signs", classes=12, images=3)
    printed("a boat").save(page := home / "page.png")
    Path("signs/c00/broken.png").write_text("no picture")
    save_model(tiny_model(), start := home / "start.safetensors")
    job = (
        f"data.path='{signs}'",
        "data=folder",
        f"init='{start}'",
        *MICRO[4:7],
        "trainer.max_steps=1",
    )
    sweep = (*job, "evaluation.protocols=[within]", f"hydra.sweep.dir='{home}/sweep'")
    twincaps("train", "-m", *sweep, "evaluation.ways=2,900").failed(1, "evaluation.ways")
    (model,) = Path("sweep").glob("*/model.safetensors")
    call("evaluate", f"model_path='{home / model}'", f"hydra.run.dir='{home}/scored'").succeeded()
    call("report", home / "sweep", home / "scored", "--out", home / "report").failed(1)
    call("predict", SANS, "--characters=a", signs, "--html", home / "answers.html").failed(1)
    Path("signs/c00/broken.png").unlink()
    for command in (
        ("enroll", signs, home / "enrolled.safetensors"),
        ("calibrate", signs, home / "calibrated.safetensors", "--model", home / model),
        ("export", home / "model.onnx", "--model", home / model),
        ("predict", signs, page, "--html", home / "page.html"),
    ):
        call(*command).succeeded()
    recognizer = Recognizer.load()
    recognizer.add("a", page)
    recognizer.save("saved.safetensors")
    saved_backbone("dinov2", **SMALL_DINO)
    torch.save(Dropping(28, 28).state_dict(), home / "start.pt")
    for name, encoder in {
        "photo": {"_target_": "twincaps.models.Backbone", "name": str(home / "hub")},
        "ink": {"_target_": "tests.support.parts.Dropping", "weights": str(home / "start.pt")},
    }.items():
        head = {"_target_": "twincaps.models.Cosine"}
        save_model(Siamese(name, Preparation(name, 28, 28), encoder, head), f"{name}.safetensors")
    assert files_that_name_a_folder() == []
