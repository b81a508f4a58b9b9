"""A task of a user's own gets all that the twins' task does."""

import csv
import shutil
import statistics
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from tests.support.harness import FEW_GLYPHS, MICRO, ROOT, call, metrics, twincaps
from tests.support.parts import Interrupt, callback
from twincaps.data import Glyphs, Preparation
from twincaps.training import SiameseModule

pytestmark = pytest.mark.usefixtures("not_about_figures")

TASK = ("task=autoencoder", *FEW_GLYPHS, "task.datamodule.batch_size=8", "task.steps=20")


@pytest.fixture(autouse=True)
def plugin(in_empty_folder):
    shutil.copytree(ROOT / "examples/plugin", ".", dirs_exist_ok=True)


def train(*overrides):
    return twincaps("train", "--config-dir=conf", *overrides)


def test_a_sweep_has_a_row_for_each_setting_with_the_kept_weights_scores():
    train("-m", *TASK, "task.module.hidden=2,16", "seed=0,1", "hydra.sweep.dir=sweep").succeeded()
    with Path("sweep/table.csv").open() as file:
        table = {row["model"]: row for row in csv.DictReader(file)}
    pixels = Glyphs(2, 2, characters=5, drawers=4).load("test", Preparation("ink", 28, 28)).pixels()
    images, losses = torch.tensor(pixels).flatten(1) / 255, {2: [], 16: []}
    for path in Path("sweep").glob("autoencoder-seed*/model.safetensors"):
        w = {name.removeprefix("layers."): own for name, own in load_file(path).items()}
        logits = (images @ w["0.weight"].T + w["0.bias"]).relu() @ w["2.weight"].T + w["2.bias"]
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, images)
        losses[len(w["0.bias"])].append(loss.item())
    for hidden, own in losses.items():
        row = table[f"autoencoder (task.module.hidden={hidden})"]
        assert float(row["test/loss"]) == pytest.approx(statistics.mean(own), abs=1e-4)
        assert float(row["test/loss_std"]) == pytest.approx(statistics.stdev(own), abs=1e-4)
    assert "percent" not in Path("sweep/table.md").read_text()


def test_it_stops_and_resumes_under_ddp_and_logs_to_wandb():
    job = (*TASK, "trainer=ddp_cpu", "logger=wandb", *callback(Interrupt, step=7))
    train(*job, "hydra.run.dir=run").failed(143, "resume=")
    assert "Resuming from step 7." in train("resume=run").succeeded().err
    found = metrics("run")
    assert (found["steps"], found["ranks"], found["best_step"]) == (20, 2, 20)
    assert found["validation_score"] == pytest.approx(-found["scores"]["validation/loss"], abs=0.01)
    logged = b"".join(path.read_bytes() for path in Path("run").rglob("*.wandb"))
    assert all(key in logged for key in (b"train/loss", b"final/test/loss", b"model.safetensors"))


def test_validation_alone_touches_no_test_data():
    train(*TASK, "evaluation=validation", "hydra.run.dir=run").succeeded()
    assert list(metrics("run")["scores"]) == ["validation/loss"]


@pytest.mark.parametrize(
    ("override", "phrase"),
    [
        ("model.optimizer.lr=0.1", "no effect on autoencoder"),
        ("scheduler=cosine", "no effect on autoencoder"),
        ("init=pretrained", "no effect on autoencoder"),
        ("+task.module.hiden=3", "nearest is task.module.hidden"),
        ("+task.monitr=x", "nearest is task.monitor"),
        ("task.monitor=accuracy", "validation/loss"),
        ("task.mode=least", "max or min"),
        ("~task.datamodule", "'datamodule'"),
    ],
)
def test_a_fault_in_its_config_is_named(override, phrase):
    train(*TASK[:-1], "trainer.max_steps=2", override).failed(2, phrase)


class Frozen(SiameseModule):
    def __init__(self, share, **parts):
        super().__init__(**parts)
        self.share = share

    def batch_loss(self, batch):
        return self.share * super().batch_loss(batch)


def test_a_subclass_of_our_module_gets_its_parts_and_the_protocols():
    own = (f"task.module._target_={__name__}.Frozen", "+task.module.share=0", "loss=bce")
    call("train", *MICRO, "trainer.max_steps=2", *own, "hydra.run.dir=run").succeeded()
    with Path("run/metrics.csv").open() as file:
        assert {row["train/loss"] for row in csv.DictReader(file)} - {""} == {"0.0"}
    assert metrics("run")["loss"] == "bce" and metrics("run")["results"]
