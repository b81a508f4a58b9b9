"""A report compares runs on the same test pictures, and names whatever else differs."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.harness import FEW_GLYPHS, MICRO, blank_figures, call
from tests.support.makers import class_folders
from twincaps.evaluation.intervals import Counts, interval, paired_interval

pytestmark = pytest.mark.usefixtures("not_about_figures")

JOB = ("trainer.max_steps=1", "trainer.validations=1", "evaluation.trials=60")
ASKED = ("evaluation.protocols=[verification,between]", "evaluation.ways=3", "evaluation.shots=2")


def records(path):
    with Path(path).open() as file:
        return list(csv.DictReader(file))


def markdown(path):
    lines = [
        x.strip("| ").split(" | ") for x in Path(path).read_text().splitlines() if x[:1] == "|"
    ]
    return {cells[0]: dict(zip(lines[0], cells, strict=False)) for cells in lines[2:]}


@pytest.fixture(scope="module")
def two_folders(tmp_path_factory):
    """The same classes and file names in each, and two seeds of the models `a` and `b` on each."""
    top, random = tmp_path_factory.mktemp("folders"), np.random.default_rng(0)
    for name in ("clean", "noisy"):
        class_folders(top / name / "data", classes=15, images=3)
    for file in sorted(top.glob("noisy/data/*/*")):
        shades = np.array(Image.open(file).convert("L"))
        Image.fromarray(np.roll(shades, random.integers(10, 60), 0)).save(file)
    for name in ("clean", "noisy"):
        for model, seed in ("a0", "a1", "b0", "b1"):
            own = (f"data.path={top / name}/data", f"model.name={model}", f"seed={seed}")
            where = f"hydra.run.dir={top}/runs/{name}-{model}{seed}"
            with blank_figures():
                call("train", "data=folder", *own, *MICRO[7:], *JOB, *ASKED, where).succeeded()
    return top / "runs"


def test_a_model_is_not_compared_with_itself_on_other_pictures(two_folders):
    call("report", *sorted(two_folders.glob("*-a?")), "--out=out").succeeded()
    assert records("out/comparison.csv") == []
    found = [(row["model"], row["data"]) for row in records("out/table.csv")]
    assert found == [("a", "clean/data, test"), ("a", "noisy/data, test")]


@pytest.mark.parametrize("through_its_rows", [False, True])
def test_data_sets_go_across_with_their_own_best_baselines_and_shots(two_folders, through_its_rows):
    call("report", two_folders, "--out=out").succeeded()
    if through_its_rows:
        Path("out").rename("first")
        call("report", "first/results.csv", "--out=out").succeeded()
    table, long = markdown("out/table.md"), records("out/table.csv")
    assert list(table) == ["a", "b", "Nearest pixels", "Chance"]
    for row in long:
        cell = table[row["model"]][f"{row['data']}: 3-way 2-shot"]
        assert cell.startswith(f"{100 * float(row['3_way_2_shot']):.1f} ±")
    pixels = [table["Nearest pixels"][f"{x}/data, test: 3-way between"] for x in ("clean", "noisy")]
    assert float(pixels[0]) > float(pixels[1])
    lines = [x.split(" & ") for x in Path("out/table.tex").read_text().splitlines() if " & " in x]
    bold = [sum("textbf" in cell for cell in column) for column in zip(*lines, strict=True)]
    assert len(bold) - bold.count(0) == 6  # three protocols on each set
    compared = {(x["model"], x["baseline"], x["data"]) for x in records("out/comparison.csv")}
    assert compared == {("b", "a", f"{name}/data, test") for name in ("clean", "noisy")}


def test_a_table_and_its_verdicts_name_what_else_differs():
    for name, own in {"mine": MICRO[7:], "protonet": ("model=protonet",)}.items():
        job = (*FEW_GLYPHS, *JOB, *ASKED, f"model.name={name}", *own, f"hydra.run.dir=runs/{name}")
        call("train", *job).succeeded()
    for given, out in (("runs", "first"), ("first/results.csv", "again")):
        said = call("report", given, "--baseline=mine", f"--out={out}").succeeded().out
        table = markdown(f"{out}/table.md")
        assert table["protonet"]["Preparation"].startswith("raw, 28×28")
        assert (
            table["protonet"]["Augmentation"] == "none" and "turns" in table["mine"]["Augmentation"]
        )
        assert [table[name]["Loss"] for name in ("mine", "protonet")] == ["softmax", "prototype"]
        others = "preparation, augmentation, couples, loss, images seen"
        assert re.search(f"no claim . {others}", said)
        assert {row["also_differs_in"] for row in records(f"{out}/comparison.csv")} == {others}
        assert "none for protonet" in Path(f"{out}/table.tex").read_text()


def test_the_interval_of_a_difference_is_possible_and_never_empty():
    assert interval(np.array([0.1, 0.6]), np.array([0.9, 0.95]), 0.0)[0] == -1
    perfect = Counts(np.full((2, 10), 40.0), np.full(10, 40.0))
    low, high = paired_interval(perfect, perfect)
    assert low < 0 < high < 0.01
