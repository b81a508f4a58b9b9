import csv
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import nbformat
import pytest
import torch
from nbclient import NotebookClient

from tests.support.harness import BARE, ROOT, SHORT, call, twincaps
from tests.support.makers import class_folders
from twincaps import TwincapsError
from twincaps.models import load_model


def test_a_plugin_trains_has_a_row_and_loads_only_with_trust():
    shutil.copytree(ROOT / "examples/plugin", ".", dirs_exist_ok=True)
    own = ("++loss={_target_:mine.Hinge,margin:2}", "++callbacks.mine._target_=mine.Records")
    choices = ("model=perceptron", "data=polygons", *own, *SHORT, *BARE)
    result = twincaps("train", "--config-dir=conf", "-m", *choices, "hydra.sweep.dir=sweep")
    assert "A record at step 2" in result.succeeded().out
    following = next(line for line in result.out.splitlines() if line.startswith("Next:"))
    twincaps(*shlex.split(following)[4:], *BARE, "evaluation.trials=20").succeeded()
    with Path("sweep/table.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert row["model"] == "perceptron" and row["data"].startswith("polygons")
    assert int(row["parameters"]) == 257 * 256 + 257 * 64 + 2

    (model,) = Path("sweep").glob("*/model.safetensors")
    asked = ("predict", class_folders("mine", 3, 1), "mine/c01", "--json", "--model", model)
    call(*asked).failed(1, "shapes.Perceptron", "--trust")
    assert twincaps(*asked, "--trust").succeeded().records[0]["label"] == "c01"


def test_plain_lightning_learns_tests_and_saves(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["plain_python.py", "4"])
    names = runpy.run_path(f"{ROOT}/examples/plain_python.py")
    assert names["trainer"].callback_metrics["test/accuracy"] > 0.2  # chance is 0.05
    assert float(re.search(r"test, 5 ways: (.*)%", capsys.readouterr().out)[1]) > 50
    images = torch.rand(2, 1, 32, 32)
    again = load_model("mine.safetensors", trust=True)
    torch.testing.assert_close(again(images), names["model"](images))
    with pytest.raises(TwincapsError, match="--trust"):
        load_model("mine.safetensors")


def test_the_notebook_runs_and_is_kept_with_no_outputs():
    notebook = nbformat.read(ROOT / "examples/first_twin.ipynb", 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in code)
    for cell in code:
        cell.source = re.sub(r"STEPS = \d+", "STEPS = 15", cell.source)
    NotebookClient(notebook, resources={"metadata": {"path": "."}}).execute()
    shown = [output.get("data", {}) for cell in code for output in cell.outputs]
    assert sum("image/png" in each for each in shown) == 3


def test_the_mnist_folder_tests_on_digits_that_it_does_not_train_on(real_data, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["mnist_folder.py", "digits"])
    runpy.run_path(f"{ROOT}/examples/mnist_folder.py")
    found = {s.name: "".join(sorted(d.name for d in s.iterdir())) for s in Path("digits").iterdir()}
    assert found == {"train": "01234", "validation": "01234", "test": "56789"}
