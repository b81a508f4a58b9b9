"""The resolved config alone decides a run, and each key acts or is refused."""

import json
import math
import shutil
from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import load_file

from tests.support.harness import BARE, FEW_GLYPHS, MICRO, call, metrics, rows, twincaps
from tests.support.makers import class_folders, save_glyph
from tests.support.parts import Diary, Interrupt, callback

pytestmark = pytest.mark.usefixtures("not_about_figures")


def train(*overrides, steps=4):
    return call("train", "hydra.run.dir=run", *MICRO, f"trainer.max_steps={steps}", *overrides)


def diary(key, rank=0):
    return [step[key] for step in json.loads(Path(f"diary{rank}.json").read_text())]


@pytest.mark.parametrize(
    ("overrides", "phrase"),
    [
        ("+model.shceduler=1", "The nearest is scheduler."),
        ("+model.scheduler=cosine", "The nearest is scheduler."),
        ("+sede=1", "The nearest is seed."),
        ("model.optimiser.lr=1", "The nearest known key is model.optimizer.lr."),
        ("+model.encoder.round=3", "The nearest is model.encoder.rounds."),
        ("+model.optimizer.weightdecay=0", "The nearest is model.optimizer.weight_decay."),
        ("+data.drawer=3", "The nearest is data.drawers."),
        ("+data.augmentation.degree=3", "The nearest is data.augmentation.degrees."),
        ("+evaluation.way=3", "The nearest is evaluation.ways."),
        ("+scheduler.warmup=0.5", "The nearest is scheduler.warm_up."),
        ("+trainer.gradient_clip=1", "The nearest is trainer.gradient_clip_val."),
        ("+logger.tags=[a]", "logger.tags with logger=wandb"),
        ("logger=many +logger.tags=[a]", "The nearest is logger.wandb.tags."),
        ("logger=tensorboard +logger.prefx=a", "The nearest is logger.prefix."),
        ("logger=wandb +logger.tag=a", "The nearest is logger.tags."),
        ("+trainer.max_epochs=3", "Set trainer.max_steps"),
        ("trainer.accumulate_grad_batches=3", "3 batches cannot share couples.groups=2"),
        ("+trainer.gradient_clip_val=high", "`trainer` settings"),
        ("++callbacks.mine._target_=absent.Callback", "`callbacks.mine` settings"),
        ("++callbacks.mine._target_=torch.nn.ReLU", "not a lightning.Callback"),
        ("scheduler._target_=torch.optim.lr_scheduler.ReduceLROnPlateau", "early_stopping"),
        ("init=pretrained", "supplies the architecture"),
    ],
)
def test_a_key_that_would_not_act_is_refused(overrides, phrase):
    assert "Training" not in train(*overrides.split()).failed(2, phrase).err


def test_a_default_that_another_key_overrules_is_refused():
    call("train", "model.steps=7").failed(2, "Set trainer.max_steps")


def test_a_key_of_the_users_own_may_feed_another():
    train("+length=3", steps="${length}").succeeded()
    assert metrics("run")["steps"] == 3


@pytest.mark.parametrize(
    ("scheduler", "factors"),
    [
        ("scheduler=constant", [1] * 5),
        ("+scheduler.warm_up=0.4", [0.5, 1, 1, 2 / 3, 1 / 3]),
        ("scheduler=cosine", [min(1, math.sin(math.pi * n / 9) ** 2) for n in (4.5, 4, 3, 2, 1)]),
        (
            "scheduler._target_=torch.optim.lr_scheduler.StepLR +scheduler.step_size=2",
            [1, 1, 0.1, 0.1, 0.01],
        ),
    ],
)
def test_the_schedule_sets_each_steps_rate(scheduler, factors):
    train(*scheduler.split(), *callback(Diary), "model.optimizer.lr=0.01", steps=5).succeeded()
    assert diary("lr") == pytest.approx([0.01 * factor for factor in factors])


@pytest.mark.parametrize("optimizer", ["torch.optim.AdamW", "twincaps.training.Muon"])
def test_clipping_works_with_a_fused_optimiser_in_mixed_precision(optimizer):
    settings = (f"model.optimizer._target_={optimizer}", "trainer.precision=bf16-mixed")
    train(*settings, "++trainer.gradient_clip_val=1e-3", *callback(Diary), steps=2).succeeded()
    assert all(0 < norm < 1.01e-3 for norm in diary("norm"))


def test_early_stopping_ends_the_run_and_a_resume_does_not_train_on():
    impatient = ("callbacks=early_stopping", "callbacks.early_stopping.min_delta=1")
    train(*impatient, "trainer.validations=10", steps=20).succeeded()
    first = metrics("run")
    assert (first["steps"], first["images_seen"]) == (6, 6 * 80)
    Path("run/metrics.json").unlink()
    call("train", "resume=run").succeeded()
    assert metrics("run")["steps"] == 6 and metrics("run")["results"] == first["results"]


def test_a_users_own_parts_resume_exactly_under_ddp():
    own = (
        *("model.encoder=null", "++model.encoder._target_=tests.support.parts.Dropping"),
        "model.head._target_=twincaps.models.Cosine",
        *("++loss._target_=tests.support.parts.LearnedMargin", "++loss.margin=2.0"),
        *("scheduler._target_=torch.optim.lr_scheduler.ExponentialLR", "+scheduler.gamma=0.5"),
        *("trainer=ddp_cpu", "trainer.max_steps=5", "trainer.validations=1", *callback(Diary)),
    )
    job = ("train", *FEW_GLYPHS, *BARE, "evaluation.trials=20", *own)
    twincaps(*job, "hydra.run.dir=whole").succeeded()
    expected = diary("norm")
    twincaps(*job, *callback(Interrupt, step=2, rank=1), "hydra.run.dir=run").failed(143)
    twincaps("train", "resume=run").succeeded()
    assert diary("norm") == diary("norm", rank=1) == expected
    assert diary("lr") == pytest.approx([4e-3 / 2**step for step in range(5)])
    ends = [torch.load(f"{name}/checkpoints/last.ckpt")["state_dict"] for name in ("run", "whole")]
    torch.testing.assert_close(*ends, rtol=0, atol=0)
    assert ends[0]["loss.margin"] != 2


@pytest.mark.parametrize("target", ["pytorch_metric_learning.losses.SupConLoss"])
def test_a_loss_on_embeddings_and_labels_trains(target):
    train(f"++loss._target_={target}", "+trainer.log_every_n_steps=1", steps=12).succeeded()
    losses = [line.split(",")[1] for line in Path("run/metrics.csv").read_text().splitlines()[1:]]
    first, *_, last = map(float, filter(None, losses))
    assert last < first and metrics("run")["loss"] == {"_target_": target}


def test_fine_tuning_is_the_same_however_it_is_asked_for(finished_run):
    model = finished_run / "model.safetensors"
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/tune.yaml").write_text(
        f"# @package _global_\ninit: {model}\nfine_tuning: {{steps: 2}}"
    )
    ways = {
        "typed": (f"init={model}", "fine_tuning.steps=2"),
        "filed": ("experiment=tune", "--config-dir=conf"),
    }
    kept = []
    for name, way in ways.items():
        call("train", f"hydra.run.dir={name}", *FEW_GLYPHS, *BARE, *way).succeeded()
        kept.append(yaml.safe_load(Path(name, "config.yaml").read_text()) | {"overrides": None})
    shown = yaml.safe_load(call("train", *ways["typed"], "--cfg=job", "--resolve").out)
    for config in (*kept, shown):
        assert (config["trainer"]["max_steps"], config["model"]["optimizer"]["lr"]) == (2, 5e-4)
    assert kept[0] == kept[1]
    torch.testing.assert_close(*(load_file(f"{name}/model.safetensors") for name in ways))


def test_summaries_show_the_ways_shots_and_trials_that_were_asked_for():
    asked = ("evaluation.ways=3", "evaluation.shots=2", "evaluation.protocols=[between]")
    out = train(*asked, steps=0).succeeded().out
    assert "3-way between " in out and "3-way between, 2 shots" in out and "10-way" not in out
    assert {row["trials"] for row in rows("run")} == {20} and metrics("run")["images_seen"] == 0


def test_a_traceback_is_shown_when_asked_for(monkeypatch):
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    result = train("loss=hinge")
    assert result.code == 2 and "Traceback" in result.err and "Unknown loss" in result.err


@pytest.fixture
def trained_on_folder():
    class_folders("mine", 14, 2)
    settings = ("data=folder", "data.path=mine", "hydra.job.chdir=True", "trainer.max_steps=2")
    call("train", *MICRO[len(FEW_GLYPHS) :], *settings, "hydra.run.dir=run").succeeded()
    return json.loads(Path("run/split.json").read_text())["classes"]


def test_a_run_keeps_its_split_when_the_folder_changes(trained_on_folder):
    trained = [name for name, own in trained_on_folder.items() if "train" in own.values()]
    shutil.rmtree(f"mine/{trained[0]}")
    save_glyph(f"mine/{trained[1]}/9.png", 30)
    class_folders("mine", 5, 2, first=40)
    expected = metrics("run")["fingerprints"]
    result = call("evaluate", "model_path=run/model.safetensors", "hydra.run.dir=again")
    for phrase in (f"{trained[0]} is gone", f"{trained[1]} has other pictures", "c40 is new"):
        assert phrase in result.succeeded().err
    Path("run/metrics.json").unlink()
    assert "c40 is new" in call("train", "resume=run").succeeded().err
    assert metrics("again")["fingerprints"] == metrics("run")["fingerprints"] == expected

    Path("run/split.json").unlink()  # as in a run of the first release
    class_folders("mine", 1, 2, first=50)
    result = call("evaluate", "model_path=run/model.safetensors").succeeded()
    assert "not the data that this run trained on" in result.err
