"""A run is what its config says. A choice takes effect, or is refused."""

import csv
import inspect
import json
import os
import re
import shutil
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from lightning import Callback, Trainer
from torch import nn

import twincaps as package
from tests.support.harness import BARE, FEW_GLYPHS, MICRO, ROOT, call, cold, metrics, rows, twincaps
from tests.support.makers import class_folders, config_of, save_glyph, tiny_model
from tests.support.parts import Diary, Interrupt, callback
from twincaps.cli.hydra_app import CONF
from twincaps.data import Augmentation, Dense, Glyphs
from twincaps.models import Cosine, Siamese, save_model
from twincaps.training import CouplesDataModule

pytestmark = pytest.mark.usefixtures("not_about_figures")

ARCFACE = (
    "++loss={_target_:pytorch_metric_learning.losses.ArcFaceLoss}",
    *("model=protonet", "model.head._target_=twincaps.models.Cosine", "couples=dense"),
)


def train(*overrides):
    return call("train", "hydra.run.dir=run", *overrides)


def test_a_config_of_ones_own_keeps_its_scheduler_and_callbacks_through_a_resume():
    Path("conf/evaluation").mkdir(parents=True)
    Path("conf/evaluation/mine.yaml").write_text("trials: 20\nprotocols: []\nbaselines: []")
    own = ("evaluation=mine", "scheduler=constant", *callback(Diary), *callback(Interrupt, step=2))
    job = (*MICRO, "trainer.max_steps=5", *own, "hydra.run.dir=run", "--config-dir=conf")
    twincaps("train", *job).failed(143)
    call("train", "resume=run").succeeded()
    assert [step["lr"] for step in json.loads(Path("diary0.json").read_text())] == [4e-3] * 5


def test_data_that_names_no_version_of_the_preparation_gets_the_newest():
    train(*MICRO, "trainer.max_steps=0", "~data.preparation_version").succeeded()
    stored = yaml.safe_load(Path("run/config.yaml").read_text())["data"]["preparation_version"]
    assert (
        stored
        == metrics("run")["preparation"]["version"]
        == config_of()["data"]["preparation_version"]
    )


@pytest.mark.parametrize(
    "choice", ["model=koch", "model=twincaps_small", "experiment=table", "ablation=linear_head"]
)
def test_a_model_that_init_would_overrule_is_refused(choice):
    asked = (choice, "init=pretrained", "data=glyphs", *FEW_GLYPHS, "trainer.max_steps=0")
    train(*asked).failed(2, "supplies the architecture")


def test_a_sweep_does_not_train_inits_model_under_five_names():
    asked = ("experiment=table", "init=pretrained", "data=glyphs", *FEW_GLYPHS, *BARE, "seed=0")
    result = twincaps("train", "-m", *asked, "trainer.max_steps=0", "hydra.sweep.dir=sweep")
    result.failed(2, "supplies the architecture")
    assert not list(Path("sweep").rglob("metrics.json"))


@pytest.mark.parametrize("choice", [(), ("model=twincaps",)])
def test_a_fine_tuned_runs_config_has_the_model_that_it_trained(choice):
    train(*choice, "init=pretrained", *FEW_GLYPHS, *BARE, "trainer.max_steps=0").succeeded()
    model = yaml.safe_load(Path("run/config.yaml").read_text())["model"]
    assert (model["name"], model["height"]) == (metrics("run")["model"], 48) == ("twincaps", 48)


def test_a_primary_config_of_ones_own_holds_with_init():
    Path("conf").mkdir()
    Path("conf/mine.yaml").write_text("defaults: [train, _self_]\nseed: 7\ninit: pretrained")
    job = (*FEW_GLYPHS, *BARE, "trainer.max_steps=0", "--config-dir=conf", "--config-name=mine")
    train(*job).succeeded()
    assert (metrics("run")["seed"], metrics("run")["model"]) == (7, "twincaps")


@pytest.mark.parametrize(
    ("overrides", "phrase"),
    [
        ("fine_tuning.lr=0.1", "there is no `init`"),
        ("model.steps=9", "Set trainer.max_steps"),
        ("loss=bce model.default_loss=contrastive", "`loss` is set"),
        ("data.augmentation.lighting=0.5", "colour pictures"),
        ("data.preparation=photo data.augmentation.splice=0.2", "for drawings"),
        ("couples=listed data.augmentation.splice=0.2", "listed couples"),
        ("evaluation.shots=2", "lacks `between`"),
        ("jobs_per_gpu=2", "Add -m"),
        ("trainer=cpu trainer.precision=16-mixed", "needs a GPU"),
        ("++callbacks.a._target_=lightning.pytorch.callbacks.LearningRateFinder", "search=optuna"),
        ("~scheduler", "no `scheduler`"),
    ],
)
def test_a_choice_with_nothing_to_do_is_refused(overrides, phrase):
    train(*MICRO, "trainer.max_steps=2", *overrides.split()).failed(2, phrase)


def test_evaluate_and_resume_refuse_what_they_would_ignore(finished_run):
    call("evaluate", "model_path=pretrained", "trainer.max_steps=3").failed(2, "trains nothing")
    call("train", f"resume={finished_run}", "seed=3").failed(2, "keeps its own config")


# The property: each group and documented key changes what is built, or exits with 2.


class Built(BaseException):
    """It ends a job where its training would start."""


def described(value, depth=0):
    """Down to plain values, so that two builds can be compared."""
    if isinstance(value, torch.Tensor):
        return list(value.shape), float(value.detach().double().sum())
    if isinstance(value, dict):
        return {str(key): described(own, depth) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [described(own, depth) for own in value]
    if value is None or isinstance(value, str | int | float):
        return value
    if inspect.isroutine(value) or inspect.isclass(value):
        return value.__qualname__
    if hasattr(value, "func"):
        return described([value.func, value.keywords], depth)
    parts = {k: v for k, v in getattr(value, "__dict__", {}).items() if k not in BOOKKEEPING}
    return type(value).__name__, described(parts, depth + 1) if depth < 8 else None


# These repeat the config, or lead back to the start, and prove nothing.
BOOKKEEPING = {"blueprints", "saved_arguments", "default_loss", "typed", "store", "_source"}
BOOKKEEPING |= {"_file_name", "_hparams", "_log_hyperparams", "trainer"}


@cache
def built(*overrides):
    """The objects that reach `fit` and the evaluation, or the exit code."""
    from twincaps.jobs import job, twin_task

    found, build = {}, twin_task.TwinTask.build

    def building(task):
        found["suite"], found["parts"] = task.suite, build(task)
        return found["parts"]

    def new_trainer(settings, seed, checkpoints, callbacks, loggers):
        parts = *found["parts"], settings, seed, checkpoints, callbacks, [type(x) for x in loggers]
        raise Built(described([*parts, found["suite"].settings]), found["parts"][1].fingerprint)

    shutil.rmtree("run", ignore_errors=True)
    with (
        patch.object(job, "new_trainer", new_trainer),
        patch.object(twin_task.TwinTask, "build", building),
    ):
        try:
            return train(*overrides).code
        except Built as done:
            return done.args


def documented_keys():
    text = (ROOT / "docs/configuration.md").read_text().split("## Keys")[1].split("\n## ")[0]
    return [
        key.strip("`")
        for row in re.findall(r"^\| (`.*?) \|", text, re.M)
        for key in row.split(", ")
    ]


BASE = (
    *FEW_GLYPHS,
    "evaluation.ways=4",
    "evaluation.max_ways=5",
    "couples.classes=4",
    "trainer=cpu",
)
# Values for the keys whose defaults do not suggest others. The rest are numbers and flags.
OTHERS = {
    "loss": ["bce", "contrastive", "prototype", "margin"],
    "init": ["pretrained"],
    "miner": ["{_target_:pytorch_metric_learning.miners.MultiSimilarityMiner}"],
    "model.encoder": ["{_target_:twincaps.models.ProtoNet}", "{rounds:2}"],
    "model.head": ["{_target_:twincaps.models.Cosine}"],
    "model.optimizer": ["{_target_:torch.optim.AdamW}"],
    "model.initial_weights": ["torch", "koch"],
    "data.preparation": ["raw", "photo"],
    "data.preparation_version": [1],
    "evaluation.splits": ["[validation]"],
    "evaluation.protocols": ["[between]", "[retrieval,between]"],
    "evaluation.baselines": ["[]", "[hausdorff]"],
    "evaluation.views": ["[1,8]"],
    "evaluation.more_ways": ["[3]"],
    "trainer.precision": ["32-true", "16-mixed"],
}
# `resume` builds another run, and `trust` is a permission. Both have tests of their own.
KEYS = sorted({*documented_keys()} - {"resume", "trust"})


def other_values(key):
    value = config_of(*BASE)
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    if key in OTHERS:
        return st.sampled_from(OTHERS[key])
    if isinstance(value, bool):
        return st.just(not value)
    if isinstance(value, int) and "augmentation" not in key:
        return st.sampled_from([value + 1, value + 2, value - 2])
    return st.sampled_from([0.125, 0.75] if isinstance(value, int | float) else [3, "other"])


@pytest.mark.parametrize("key", KEYS)
@settings(max_examples=2)
@given(data=st.data())
def test_a_documented_key_changes_what_is_built_or_is_refused(key, data):
    base = [each for each in BASE if not each.startswith(f"{key}=")]
    changed = built(*base, f"++{key}={data.draw(other_values(key))}")
    assert isinstance(built(*BASE), tuple)
    assert changed == 2 or (isinstance(changed, tuple) and changed != built(*BASE))


GROUPS = ("model", "couples", "scheduler", "callbacks", "evaluation", "logger", "debug", "ablation")
OPTIONS = [f"{group}={x.stem}" for group in GROUPS for x in sorted(CONF.glob(f"{group}/*.yaml"))]
THE_DEFAULTS = {"model=twincaps_small", "couples=dense", "scheduler=one_cycle", "callbacks=default"}
THE_DEFAULTS |= {"evaluation=quick", "logger=csv", "ablation=whole"}
# The first is no model, and the others have tests with what they need: a hub, pages, and W&B.
ELSEWHERE = {"model=base", "model=backbone", "model=line_finder", "model=line_reader"}
ELSEWHERE |= {"logger=wandb", "logger=many"}


@pytest.mark.parametrize("option", sorted({*OPTIONS} - THE_DEFAULTS - ELSEWHERE))
def test_an_option_of_a_group_changes_what_is_built_or_is_refused(option):
    for start in [(), ("init=pretrained",)]:
        usual, changed = (built(*FEW_GLYPHS, "trainer=cpu", *start, *x) for x in ((), [option]))
        is_inits_own = start and option == "model=twincaps"  # whose optimiser is the default too
        assert isinstance(usual, tuple)
        assert changed == 2 or (isinstance(changed, tuple) and changed != usual) or is_inits_own


def test_runs_of_an_edited_built_in_encoder_are_run_again_and_never_share_a_row():
    shutil.copytree(
        Path(package.__file__).parent, "src/twincaps", ignore=shutil.ignore_patterns("*.pyc")
    )
    shutil.copytree(CONF, "conf")
    environment = os.environ | {"PYTHONPATH": str(Path("src").absolute())}
    sweep = ("train", "-m", "model=protonet", *FEW_GLYPHS, *BARE, "trainer.max_steps=0")

    def said(name, old, new, seeds):
        file = Path(f"src/twincaps/models/encoders/{name}.py")
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))
        return cold(*sweep, seeds, "hydra.sweep.dir=sweep", env=environment).succeeded().err

    twincaps(*sweep, "seed=0", "hydra.sweep.dir=sweep").succeeded()
    assert "already finished" in said("koch", "nn.Sigmoid", "nn.Tanh", "seed=0")
    last = said("protonet", "nn.ReLU", "nn.SiLU", "seed=0,1")
    assert "already finished" not in last and "ProtoNet has changed" in last
    with Path("sweep/table.csv").open() as file:
        found = {row["seeds"]: row["model"] for row in csv.DictReader(file)}
    assert sorted(found) == ["1", "2"] and all("(code=" in label for label in found.values())


def test_a_loss_with_a_weight_for_each_class_learns_under_the_default_augmentation():
    usual = config_of()["data"]["augmentation"]
    Path("conf/experiment").mkdir(parents=True)
    own = {"data": {"preparation": "ink", "augmentation": usual}}  # protonet's has none
    Path("conf/experiment/usual.yaml").write_text(f"# @package _global_\n{yaml.safe_dump(own)}")
    job = (*ARCFACE, "experiment=usual", *FEW_GLYPHS, *BARE, "trainer.max_steps=60")
    said = train(*job, "+trainer.log_every_n_steps=5", "--config-dir=conf").succeeded().err
    with Path("run/metrics.csv").open() as file:
        losses = [float(row["train/loss"]) for row in csv.DictReader(file) if row.get("train/loss")]
    assert losses[-1] < losses[0] / 10 and "leaves out turns and splice" in said
    assert not metrics("run")["augmentation"]["turns"]


def test_such_a_loss_refuses_new_classes_that_were_asked_for_and_too_few_weights():
    job = (*ARCFACE, *BARE, "trainer.max_steps=1")
    train(*job, *FEW_GLYPHS, "data.augmentation.turns=true").failed(2, "makes new classes")
    train(*job, *FEW_GLYPHS[1:], "data.train_alphabets=3", "+loss.num_classes=10").failed(
        2, "num_classes=10"
    )


def test_no_label_of_a_turned_class_comes_twice():
    source, frame = Glyphs(1, 1, characters=4, drawers=2), tiny_model().preparation
    data = CouplesDataModule(source, frame, Dense(2, 4, 2), Augmentation(turns=True))
    batches = [next(iter(loader)) for loader in [data.train_dataloader()] * 3]
    groups = [set(group.tolist()) for batch in batches for group in batch.labels]
    assert [len(group) for group in groups] == [4] * 6 and len(set().union(*groups)) == 24


class LogsAWholeNumber(Callback):
    def on_train_batch_end(self, trainer, module, *_):
        module.log("mine", torch.tensor(1))


def test_lightnings_warning_about_a_users_part_is_shown_and_its_noise_is_not():
    job = ("train", *MICRO, "trainer.max_steps=4", "trainer=ddp_cpu")
    quiet = twincaps(*job, *callback(Interrupt, step=2), "hydra.run.dir=run").failed(143).err
    quiet += twincaps("train", "resume=run").succeeded().err
    assert "site-packages" not in quiet and "Warning" not in quiet
    mine = f"++callbacks.mine._target_={__name__}.LogsAWholeNumber"
    assert "self.log('mine'" in twincaps(*job[:-1], mine).succeeded().err


def test_lightning_still_has_the_private_attributes_that_we_set():
    sources = "".join(x.read_text() for x in Path(package.__file__).parent.glob("training/**/*.py"))
    patched = re.findall(r"trainer\.fit_loop\.epoch_loop\.(_\w+) =", sources)
    loop = Trainer(logger=False).fit_loop.epoch_loop
    assert len(patched) == 2
    for name in patched:
        assert hasattr(loop, name) and inspect.getsource(type(loop)).count(f"self.{name}") > 0


@pytest.mark.parametrize("way", ["typed", "bare", "in a file"])
@pytest.mark.parametrize("kind", ["run", "sweep"])
def test_a_tilde_is_the_home_folder(kind, way, tmp_path):
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/mine.yaml").write_text(
        f"# @package _global_\nhydra: {{{kind}: {{dir: ~/out}}}}"
    )
    given = {"typed": f'hydra.{kind}.dir="~/out"', "bare": f"hydra.{kind}.dir=~/out"}
    job = (
        *["-m"] * (kind == "sweep"),
        *MICRO,
        "trainer.max_steps=0",
        given.get(way, "experiment=mine"),
    )
    twincaps("train", *job, "--config-dir=conf", env={"HOME": str(tmp_path / "home")}).succeeded()
    assert list(Path("home/out").rglob("metrics.json")) and not Path("~").exists()


def test_every_other_path_expands_alike(finished_run, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    shutil.copytree(finished_run, "home/run")
    class_folders("home/signs", classes=2, images=1)
    assert "already finished" in call("train", 'resume="~/run"').succeeded().err
    call(
        "evaluate", 'model_path="~/run/model.safetensors"', *BARE, "hydra.run.dir=scored"
    ).succeeded()
    assert metrics("scored")["fingerprints"] == metrics("home/run")["fingerprints"]
    call("predict", "~/signs", "~/signs/c00/0.png", "--html=~/a.html").succeeded()
    (recognizer := package.Recognizer.load()).add_folder("~/signs")
    recognizer.save("~/saved")
    assert Path("home/a.html").exists() and Path("home/saved").exists() and not Path("~").exists()


def test_class_folders_that_are_dangling_links_are_named():
    save_glyph("query.png", 0)
    (class_folders("signs", classes=2, images=1) / "lost").symlink_to("nowhere")
    assert "signs/lost" in call("predict", "signs", "query.png").succeeded().err


def test_evaluate_refuses_a_dataset_with_the_cause_and_takes_trust():
    with pytest.raises(package.TwincapsError, match="DataSource"):
        package.evaluate(tiny_model(), torch.utils.data.TensorDataset(torch.zeros(4, 1, 16, 16)))
    model = Siamese(
        "mine", tiny_model().preparation, nn.Sequential(nn.Flatten(), nn.Linear(256, 8)), Cosine()
    )
    save_model(model, "mine.safetensors")
    asked = {"source": Glyphs(1, 1, characters=4, drawers=2), "trials": 10, "baselines": []}
    with pytest.raises(package.TwincapsError, match="trust=True"):
        package.evaluate("mine.safetensors", **asked)
    assert package.evaluate("mine.safetensors", trust=True, **asked)


def test_a_short_run_has_a_curve():
    train(*MICRO, "trainer.max_steps=24").succeeded()
    with Path("run/metrics.csv").open() as file:
        assert sum(bool(row.get("train/loss")) for row in csv.DictReader(file)) >= 10


def test_an_interval_is_never_empty():
    few = ("data.characters=2", "data.held_out_alphabets=1", "evaluation.trials=400")
    asked = ("model_path=pretrained", *few, "evaluation.protocols=[within]", "hydra.run.dir=run")
    assert "100.0 to 100.0" not in call("evaluate", *asked).succeeded().out
    perfect = [row for row in rows("run") if row["accuracy"] == 1]
    # With no error in 400, the chance of one is below 1 − 0.025^(1/400).
    assert perfect and all(row["low"] == pytest.approx(0.025 ** (1 / 400)) for row in perfect)
