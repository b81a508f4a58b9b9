import csv
import runpy
import shutil
import sys
from pathlib import Path

from tests.harness import BARE, ROOT, SHORT, call, twincaps
from tests.makers import class_folders
from twincaps import Recognizer


def test_a_plugin_trains_has_a_row_and_loads_only_with_trust():
    shutil.copytree(ROOT / "examples/plugin", ".", dirs_exist_ok=True)
    choices = ("model=perceptron", "data=polygons", *SHORT, *BARE)
    twincaps("train", "--config-dir=conf", "-m", *choices, "hydra.sweep.dir=sweep").succeeded()
    with Path("sweep/table.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert row["model"] == "perceptron" and row["data"].startswith("polygons")
    assert int(row["parameters"]) == 257 * 256 + 257 * 64 + 2

    (model,) = Path("sweep").glob("*/model.safetensors")
    asked = ("predict", class_folders("mine", 3, 1), "mine/c01", "--json", "--model", model)
    call(*asked).failed(1, "shapes.Perceptron", "--trust")
    assert twincaps(*asked, "--trust").succeeded().records[0]["label"] == "c01"


def test_plain_python_learns_and_saves_a_calibrated_model(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["plain_python.py", "20"])
    names = runpy.run_path(f"{ROOT}/examples/plain_python.py")
    assert names["trainer"].callback_metrics["validation/accuracy"] > 0.2  # chance is 0.05
    recognizer = Recognizer.load("mine.safetensors")
    recognizer.add_folder(class_folders("mine", 3, 1))
    (prediction,) = recognizer.predict("mine/c02/0.png")
    assert prediction.label == "c02" and prediction.known


def test_the_mnist_folder_tests_on_digits_that_it_does_not_train_on(real_data, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["mnist_folder.py", "digits"])
    runpy.run_path(f"{ROOT}/examples/mnist_folder.py")
    found = {s.name: "".join(sorted(d.name for d in s.iterdir())) for s in Path("digits").iterdir()}
    assert found == {"train": "01234", "validation": "01234", "test": "56789"}
