"""The line finder and the line reader as tasks, and as files of earlier releases."""

import csv
import multiprocessing
import shutil
from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import load_file

from tests.support.composing import SERIF, TYPED, printed, typed_lines
from tests.support.harness import ROOT, call, metrics, twincaps
from twincaps import learn, transcribe
from twincaps.books import Alphabets, LineFinder, LineReader, WritingDataModule
from twincaps.books.network import load_network, network_path, save_network
from twincaps.data import Glyphs

pytestmark = pytest.mark.usefixtures("not_about_figures")

FIXTURES = ROOT / "tests/books/fixtures"
FEW_LINES = (
    *("data.symbols._target_=twincaps.data.Glyphs", "data.batches.lines=2"),
    *("data.batches.validation_batches=1", "trainer.max_steps=2", "trainer.validations=1"),
)


@pytest.mark.parametrize(("name", "most"), [("line_finder", 2e6), ("line_reader", 1e7)])
def test_a_shipped_network_is_small_and_in_half_precision(name, most):
    assert (path := network_path(name, None)).stat().st_size < most
    assert {t.dtype for t in load_file(path).values() if t.is_floating_point()} == {torch.float16}


@pytest.mark.parametrize(
    "key", ["loss=bce", "couples=listed", "+model.height=3", "evaluation.ways=3"]
)
def test_a_key_of_the_twins_is_refused(key):
    call("train", "experiment=line_finder", key).failed(2, "no effect on line_finder")


def test_the_line_reader_is_swept_and_gets_a_row():
    job = ("model=line_reader", "data=writing", *FEW_LINES, "seed=0,1", "hydra.sweep.dir=sweep")
    twincaps("train", "-m", *job).succeeded()
    with Path("sweep/table.csv").open() as file:
        (row,) = csv.DictReader(file)
    scores = [metrics(run)["validation_score"] for run in Path("sweep").glob("line_reader-*")]
    assert float(row["validation/accuracy"]) == pytest.approx(sum(scores) / 2, abs=0.05)
    assert (row["model"], row["data"], row["seeds"]) == ("line_reader", "writing", "2")


def test_it_is_pretrained_on_typed_lines_and_texts_and_knows_their_characters():
    for book, lines in {"a": TYPED, "b": ["zz to zzz"] * 2}.items():
        typed_lines(lines, f"books/{book}")
    Path("texts").mkdir()
    Path("texts/hebrew.txt").write_text("אב גדש שד", "utf-8")
    job = ("train", "experiment=line_reader", *FEW_LINES, "data.path=books", "data.texts=texts")
    small = "model.encoder.widths=[2,2,4]", "data.batches.typed=2"
    assert "on 5 real lines" in call(*job, *small, "hydra.run.dir=run").succeeded().err
    network = load_network(LineReader, "run/model.safetensors")
    known = network.prototypes_of(torch.tensor([*map(ord, "aאz")])).any(1)
    assert known.tolist() == [True, True, False]  # the second book is held out


def test_ranks_get_other_lines_of_one_width_and_no_worker_is_left_waiting():
    typed_lines(["wave " * count for count in (3, 3, 6, 6, 12, 12)], "book")
    data = WritingDataModule(Alphabets(Glyphs(), path="book"), episodes=1, lines=2, typed=2)
    before = set(multiprocessing.active_children())
    steps = [[data.batch(step, rank, 2).lines.ink for rank in (0, 1)] for step in range(10)]
    assert all(one.shape == other.shape and not one.equal(other) for one, other in steps)
    assert len({one.shape for one, _ in steps}) > 1
    assert set(multiprocessing.active_children()) <= before


def test_the_shipped_network_reads_print_that_nobody_has_taught_it():
    typed_lines(["the quick brown fox", "jumps over a lazy dog"])
    (page,) = transcribe(learn("typed", steps=1), printed("seven wizards", SERIF), plain=True)
    assert page.text.replace(" ", "") == "sevenwizards\n"


def test_init_supplies_the_networks_widths():
    save_network(LineReader([2, 2, 2]), "narrow.safetensors")
    job = ("train", "experiment=line_reader", *FEW_LINES, "init=narrow.safetensors")
    call(*job, "model.encoder.widths=[4,4,4]").failed(2, "supplies the architecture")
    call(*job, "hydra.run.dir=run").succeeded()
    assert (
        yaml.safe_load(Path("run/config.yaml").read_text())["model"]["encoder"]["widths"] == [2] * 3
    )


def test_line_finder_1_opens():
    finder = load_network(LineFinder, FIXTURES / "line_finder/v1.safetensors")
    maps = finder(torch.linspace(-1, 0, 1024).view(1, 1, 32, 32))
    assert maps.baseline.std().item() == pytest.approx(0.0243606, rel=1e-3)


def test_a_stopped_run_that_names_the_classes_old_homes_resumes():
    shutil.copytree(FIXTURES / "checkpoint/v1_line_reader", "run")
    shutil.copy("run/checkpoints/last.ckpt", "run/checkpoints/best.ckpt")
    assert "twincaps.models.LineReader" in Path("run/config.yaml").read_text()
    call("report", "run", "--out=report").succeeded()
    assert "Resuming from step" in call("train", "resume=run").succeeded().err
    assert metrics("run")["steps"] == 40
    assert load_network(LineReader, "run/model.safetensors").dimensions == 2
