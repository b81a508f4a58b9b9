import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from tests.support.harness import BARE, FEW_GLYPHS, SHORT, TINY, call, metrics, rows, run
from tests.support.makers import MODELS, class_folders, shipped_model
from twincaps import Recognizer
from twincaps.data import Omniglot
from twincaps.models import load_model

pytestmark = pytest.mark.usefixtures("not_about_figures")


def train(*overrides):
    return call("train", "hydra.run.dir=run", *overrides)


def test_a_run_leaves_its_files(finished_run):
    for name in (
        *("model.safetensors", "checkpoints/best.ckpt", "checkpoints/last.ckpt", "config.yaml"),
        *("metrics.csv", "report.html", "figures/n_way.png", "figures/reliability.pdf"),
    ):
        assert (finished_run / name).stat().st_size
    assert "synthetic" in (finished_run / "report.html").read_text()
    for row in metrics(finished_run)["results"]:
        assert 0 <= row["low"] <= row["accuracy"] <= row["high"] <= 1
    curve = rows(finished_run, split="test", protocol="between", shots=1, baseline="chance")
    assert [row["accuracy"] for row in curve] == pytest.approx([1 / n for n in range(1, 11)])
    (row,) = rows(finished_run, split="test", protocol="within")
    assert np.load(finished_run / "trials.npz")["glyphs.test.within.5.1.1"].mean() == pytest.approx(
        row["accuracy"]
    )


def test_the_config_chooses_the_preparations_version_unless_a_file_does(finished_run):
    assert load_model(finished_run / "model.safetensors").preparation.version == 4
    assert shipped_model("twincaps_small", "experiment=ablation").preparation.version == 1
    train(*TINY, "data.preparation_version=5").failed(1, "version 5")
    asked = ("model_path=pretrained", "data.preparation_version=2")
    call("evaluate", *asked).failed(2, "trained with the preparation version `4`")


def test_evaluate_gives_the_same_figures_again(finished_run):
    model = finished_run / "model.safetensors"
    call("evaluate", f"model_path={model}", "hydra.run.dir=again").succeeded()
    assert metrics("again")["results"] == metrics(finished_run)["results"]


@pytest.mark.parametrize("model", MODELS[:6])
@pytest.mark.parametrize(
    "couples", [("couples=listed", "couples.batch_size=2"), ("couples.classes=2",)]
)
def test_every_model_trains_with_either_couples(model, couples):
    few = ("data.train_alphabets=1", "data.held_out_alphabets=1", "data.characters=2")
    short = ("data.drawers=2", "trainer.max_steps=2", "trainer.validations=1")
    # At full size, koch writes a gigabyte of checkpoints.
    size = ("model.height=72", "model.width=72") if model == "koch" else ()
    result = train(f"model={model}", *size, *couples, *few, *short, *BARE, "evaluation.trials=10")
    result.succeeded()
    assert torch.load("run/checkpoints/last.ckpt", weights_only=True)["global_step"] == 2
    falls_back = model == "twincaps_small" and "couples=listed" in couples
    assert ("uses binary cross-entropy" in result.err) == falls_back
    shutil.rmtree("run")


def test_the_command_to_run_next_runs_as_printed():
    folder = "my runs (1), ü='x' #&"
    result = call("train", *TINY, *BARE, f'hydra.run.dir="{folder}"').succeeded()
    command = result.out.splitlines()[-1].removeprefix("Next: ")
    assert folder in shlex.split(command)[-2]
    shorter = "evaluation.trials=20 'evaluation.protocols=[within]' 'evaluation.baselines=[]'"
    assert "within" in run("sh", "-c", f"{command} {shorter}").succeeded().out
    (made,) = Path("outputs").iterdir()
    assert not set(made.name) & set("=,()[]~#&' ")


@pytest.mark.parametrize(
    ("override", "code", "phrase"),
    [
        ("model=resnet", 2, "deepcaps2"),
        ("evaluation.ways=30", 2, "Set evaluation.ways=5"),
        ("trainer=gpu", 2, "trainer=cpu"),
        ("couples=listed loss=softmax", 2, "couples=dense"),
        ("loss=hinge", 2, "Unknown loss"),
        ("loss=margin", 2, "classifier"),
        ("seed=x", 2, "whole number"),
        ("model.height=2", 2, "Use sides from 8"),
        ("model.optimizer.lr=fast", 2, "model.optimizer"),
        ("data.path=my(1)", 2, "uote"),
        ("init=absent.safetensors", 1, "no model file"),
        ("resume=absent", 1, "config.yaml"),
    ],
)
def test_what_cannot_work_is_refused_before_training(override, code, phrase):
    result = train(*TINY, *override.split()).failed(code, phrase)
    assert "Training" not in result.err


def test_a_loss_that_goes_to_nan_says_what_to_do():
    train(*TINY, "model.optimizer.lr=1e30").failed(1, "NaN", "lower model.optimizer.lr")
    assert not Path("run/model.safetensors").exists()


def test_a_finished_run_is_never_overwritten(finished_run):
    shutil.copytree(finished_run, "run")
    train(*TINY, "seed=1").failed(2, "already holds a run")
    call("evaluate", "model_path=pretrained", "hydra.run.dir=run").failed(2, "training run")
    assert metrics("run") == metrics(finished_run)


def test_validation_touches_no_test_class(real_data, monkeypatch):
    Path("omniglot").mkdir()
    Path("omniglot/images_background.zip").symlink_to(real_data / "omniglot/images_background.zip")
    for name in ("images_evaluation", "all_runs"):
        Path(f"omniglot/{name}.zip").write_text("Reading this would be an error.")
    monkeypatch.setenv("TWINCAPS_DATA", ".")
    settings = ("data=omniglot", "evaluation=validation", "evaluation.baselines=[]")
    call("evaluate", "model_path=pretrained", *settings, "hydra.run.dir=run").succeeded()
    assert {row["split"] for row in metrics("run")["results"]} == {"validation"}
    (within,) = rows("run", protocol="within")
    assert within["accuracy"] >= 0.905
    (open_set,) = rows("run", protocol="open_set", ways=20)
    assert open_set["threshold_held_out"] and 0.03 <= open_set["false_accept"] <= 0.055


class OmniglotOfFewDrawings(Omniglot):
    """The official runs are whole. The other splits would only take time to prepare."""

    def samples(self, split):
        return super().samples(split)[: None if split == "official" else 40]


def test_recognizer_counts_the_official_trials_as_metrics_json_does(real_data):
    few = ("data._target_=tests.cli.test_train.OmniglotOfFewDrawings", "evaluation.baselines=[]")
    settings = ("data=omniglot", "evaluation.protocols=[official]", *few)
    call("evaluate", "model_path=pretrained", *settings, "hydra.run.dir=run").succeeded()
    shutil.unpack_archive(real_data / "omniglot/all_runs.zip")
    right = 0
    for labels in Path().rglob("class_labels.txt"):
        recognizer = Recognizer.load()
        recognizer.add_folder(labels.parent / "training")
        for line in labels.read_text().splitlines():
            query, truth = (labels.parents[1] / name for name in line.split())
            right += recognizer.predict(query)[0].label == truth.stem
    assert [(row["trials"], row["accuracy"]) for row in rows("run")] == [(400, right / 400)]


def test_fine_tuning_keeps_the_starting_weights_if_they_validate_best():
    class_folders("mine", 14, 3)
    result = train(
        *("data=folder", "data.path=mine", "init=pretrained", "model.optimizer.lr=0.5", *SHORT)
    ).succeeded()
    assert "starting weights validated best" in result.err and "before" in result.out
    assert "evaluation.ways shrinks from 20 to 3" in result.err
    torch.testing.assert_close(load_file("run/model.safetensors"), load_model().state_dict())
    before, after = (rows("run", protocol="within", baseline=name) for name in ("before", None))
    assert [row["accuracy"] for row in before] == [row["accuracy"] for row in after]


def test_a_classifier_reports_each_block():
    class_folders("mine", 3, 8)
    settings = ("data=folder", "data.path=mine", "model.encoder.capsules=3", *SHORT)
    train("experiment=stacked_mnist", *settings).succeeded()
    blocks = [row for row in metrics("run")["results"] if "block" in row and row["split"] == "test"]
    assert [row["block"] for row in blocks] == ["trend 1", "trend 2", "branch 1", "branch 2"]
    assert sum(row["share"] for row in blocks) == pytest.approx(1, abs=1e-4)
    (whole,) = rows("run", protocol="classification", split="test")
    assert blocks[-1]["accuracy"] == whole["accuracy"]


def test_photo_beats_the_pixel_baseline_on_colour_pictures():
    random = np.random.default_rng(0)
    for label in range(60):
        colours = random.integers(0, 256, (2, 2, 3), "uint8")
        Path(f"mine/{label}").mkdir(parents=True)
        for number in range(6):
            picture = Image.fromarray(random.integers(70, 190, (4, 4, 3), "uint8")).resize((48, 48))
            badge = Image.fromarray(colours).resize((20, 20), Image.NEAREST)
            picture.paste(badge, tuple(random.integers(4, 24, 2)))
            picture.save(f"mine/{label}/{number}.jpg")
    settings = ("data=folder", "data.path=mine", "data.preparation=photo", "couples.groups=1")
    trials = ("evaluation.trials=500", "evaluation.protocols=[within]")
    train(*settings, *trials, "trainer.max_steps=60", "trainer.validations=2").succeeded()
    (ours,), (pixels,) = (
        rows("run", split="test", protocol="within", baseline=name) for name in (None, "pixels")
    )
    assert ours["low"] > pixels["high"]


def test_eight_views_get_rows_of_their_own():
    settings = (*FEW_GLYPHS, "evaluation.trials=40", "evaluation.views=[1,8]", *BARE)
    call("evaluate", "model_path=pretrained", *settings, "hydra.run.dir=run").succeeded()
    assert [row["views"] for row in rows("run", split="test")] == [1, 8]
