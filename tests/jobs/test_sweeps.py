import csv
import json
import os
import re
import shlex
from itertools import pairwise
from pathlib import Path

import pytest
import yaml

from tests.support.harness import (
    BARE,
    BLANK_FIGURES,
    MICRO,
    TINY,
    call,
    cold,
    metrics,
    rows,
    twincaps,
)
from tests.support.makers import class_folders, config_of
from tests.support.parts import Interrupt, callback
from twincaps.cli.hydra_app import CONF
from twincaps.data import Glyphs
from twincaps.formats.run_folder import has_twin
from twincaps.jobs.sweep import gpu_slot
from twincaps.jobs.twin_task import new_model

pytestmark = pytest.mark.usefixtures("not_about_figures")

SWEEP = ("train", "-m", "hydra.sweep.dir=sweep", *TINY)


def table():
    with Path("sweep/table.csv").open() as file:
        return list(csv.DictReader(file))


def test_a_failed_job_spares_the_others_and_a_second_sweep_skips_what_finished():
    sweep = (*SWEEP, *BARE, "model.optimizer.lr=1e30,1e-3")
    twincaps(*sweep).failed(1, "NaN")
    by_seeds = {row["seeds"]: row for row in table()}
    assert "failed" in by_seeds["0"]["problems"] and "lr=0.001" in by_seeds["1"]["model"]

    (finished,) = Path().rglob("metrics.json")
    before = finished.stat().st_mtime_ns
    again = call(*sweep[:-1], "model.optimizer.lr=1e-3")
    assert "has already finished" in again.err and finished.stat().st_mtime_ns == before


def test_rows_come_in_the_order_asked_for_whichever_job_began_first():
    for rates in ("0.003", "0.001", "0.002,0.001"):
        call(*SWEEP, *BARE, f"model.optimizer.lr={rates}").succeeded()
    assert [re.search(r"lr=([\d.]+)", row["model"])[1] for row in table()] == [
        "0.003",  # of an earlier command, so it keeps its place
        "0.002",
        "0.001",
    ]


class GlyphsThatNoteTheirGpu(Glyphs):
    def __init__(self, **settings):
        super().__init__(**settings)
        Path(f"gpu-{os.environ['CUDA_VISIBLE_DEVICES']}").touch()


def test_jobs_side_by_side_get_different_gpus(pytestconfig):
    # The names are of no real card, so the jobs themselves fall back to the CPU.
    environment = {"CUDA_VISIBLE_DEVICES": "70,71", "PYTHONPATH": str(pytestconfig.rootpath)}
    source = "data._target_=tests.jobs.test_sweeps.GlyphsThatNoteTheirGpu"
    launcher = ("hydra/launcher=joblib", "hydra.launcher.n_jobs=2")
    cold(*SWEEP, *BARE, "seed=0,1", source, *launcher, env=os.environ | environment).succeeded()
    assert sorted(path.name for path in Path().glob("gpu-*")) == ["gpu-70", "gpu-71"]
    assert [row["seeds"] for row in table()] == ["2"]


def test_every_gpu_gets_a_job_before_any_gets_two(tmp_path):
    slots = [gpu_slot(tmp_path, ["a", "b"], jobs_per_gpu=2) for _ in range(5)]
    assert [slot.__enter__()["CUDA_VISIBLE_DEVICES"] for slot in slots[:4]] == list("abab")
    slots[1].__exit__(None, None, None)
    assert slots[4].__enter__() == {"CUDA_VISIBLE_DEVICES": "b"}


def test_a_sweep_says_how_long_it_has_left():
    job = (*SWEEP[:3], *MICRO, "trainer.max_steps=1")
    twincaps(*job, "seed=0").succeeded()
    said = twincaps(*job, "seed=range(4)").succeeded().err
    assert said.startswith("The sweep has 4 jobs.")
    assert re.findall(r"Jobs left: (\d) of 4. At this pace, that is about \d+ s", said) == [
        "2",
        "1",
    ]


def test_a_search_uses_validation_alone_and_prints_its_best_trial(monkeypatch):
    monkeypatch.delenv(BLANK_FIGURES)  # no other test draws a search
    space = ("model.optimizer.lr=1e30,1e-6,3e-2", "hydra/sweeper/sampler=random")
    search = ("search=optuna", "hydra.sweeper.n_trials=5", *space, "hydra.sweep.dir=sweep")
    result = twincaps("train", "-m", *search, *MICRO, "trainer.max_steps=8").succeeded()
    trials = {path.parent: metrics(path.parent) for path in Path("sweep").glob("*/metrics.json")}
    assert "NaN" in result.err and 1 < len(trials) < 5 == len(table())
    assert {row["split"] for found in trials.values() for row in found["results"]} == {"validation"}
    best = yaml.safe_load(Path("sweep/optimization_results.yaml").read_text())
    assert best["best_value"] == max(found["validation_score"] for found in trials.values())
    command = shlex.split(result.out.splitlines()[-1])
    assert command[4] in Path("sweep/report.html").read_text()
    call(*command[3:], "hydra.run.dir=best").succeeded()
    assert metrics("best")["validation_score"] == best["best_value"] and rows("best", split="test")
    assert Path("sweep/figures/search.png").stat().st_size


def test_a_search_refuses_test_data():
    twincaps("train", "-m", "search=optuna", "evaluation.splits=[test]").failed(2, "never sees")


@pytest.mark.parametrize("path", sorted(CONF.glob("experiment/*.yaml")), ids=lambda path: path.stem)
def test_every_experiment_builds_its_models(path):
    swept = yaml.safe_load(path.read_text()).get("hydra", {}).get("sweeper", {}).get("params", {})
    jobs = [f"{key}={value}" for key in swept if key != "seed" for value in swept[key].split(",")]
    jobs = [job for job in jobs if "," in swept[job.split("=")[0]]] or jobs
    configs = [config_of(f"experiment={path.stem}", job) for job in jobs or ["seed=0"]]
    assert len(
        {json.dumps([c["model"], c["data"], c["loss"], c["scheduler"]]) for c in configs}
    ) == len(configs)
    assert all(new_model(config).parameter_count for config in configs if has_twin(config))


def test_the_chapters_recipe_is_plain_and_each_step_to_ours_changes_one_thing():
    steps = yaml.safe_load((CONF / "experiment/recipe_steps.yaml").read_text())
    names = steps["hydra"]["sweeper"]["params"]["recipe"].split(",")
    configs = [config_of("experiment=recipe_steps", "model=sabour", f"recipe={n}") for n in names]
    published, ours = (
        config_of(f"experiment={n}", "model=sabour") for n in ("as_published", "table")
    )

    def parts(config):
        model, data = config["model"], config["data"]
        own = model.get("initial_weights"), data["preparation"], data["augmentation"]
        return [*own, model["optimizer"], config["scheduler"]]

    assert parts(configs[0]) == parts(published) and parts(configs[-1]) == parts(ours)
    for place, (before, after) in enumerate(pairwise(map(parts, configs))):
        assert [i for i in range(5) if before[i] != after[i]] == [place]
    assert not any(parts(published)[2][key] for key in ("degrees", "stretch", "shift", "turns"))
    # torch's own: uniform within one over the root of the fan-in.
    weight = new_model(published).encoder[0][2].conv.weight
    assert weight.abs().max().item() == pytest.approx((256 * 81) ** -0.5, rel=1e-2)


OWN_ENCODER = """
from torch import nn
from layers import Activation

class Encoder(nn.Sequential):
    def __init__(self, height, width):
        super().__init__(nn.Flatten(), nn.Linear(height * width, 8), Activation())
"""


def test_runs_of_changed_code_are_run_again_and_never_share_a_row():
    Path("conf/model").mkdir(parents=True)
    Path("conf/model/own.yaml").write_text(
        "defaults: [base, _self_]\nname: own\nheight: 8\nwidth: 8\nencoder: {_target_: own.Encoder}"
    )
    Path("own.py").write_text(OWN_ENCODER)
    sweep = (*SWEEP, *BARE, "model=own", "--config-dir=conf")
    for source, seeds in [
        ("ReLU", "0"),
        ("ReLU  as  Activation  # the same", "0"),
        ("Tanh", "0,1"),
    ]:
        source += " as Activation" * ("#" not in source)
        Path("layers.py").write_text(f"from torch.nn import {source}")
        said = twincaps(
            *sweep[:-1], f"seed={seeds}", sweep[-1], env={"PYTHONDONTWRITEBYTECODE": "1"}
        )
        assert ("already finished" in said.succeeded().err) == ("#" in source)
    assert sorted(row["seeds"] for row in table()) == ["1", "2"]
    assert all(metrics(job)["versions"]["twincaps"] for job in Path("sweep").glob("own-*"))


def test_evaluating_two_seeds_of_one_model_gives_one_row():
    for name, job in {"a": "seed=0", "b": "seed=1", "c": "model.optimizer.lr=0.1"}.items():
        call("train", *MICRO, "trainer.max_steps=2", job, f"hydra.run.dir={name}").succeeded()
    models = ",".join(f"{name}/model.safetensors" for name in "abc")
    twincaps("evaluate", "-m", f"model_path={models}", "hydra.sweep.dir=sweep").succeeded()
    rows = {row["seeds"]: row for row in table()}
    assert sorted(rows) == ["1", "2"] and rows["2"]["verification_std"]
    assert "lr=0.1" in rows["1"]["model"] and "safetensors" not in str(rows)


def test_a_stopped_sweep_gives_one_line_whose_command_goes_on():
    job = (*MICRO, "trainer.max_steps=6", *callback(Interrupt, step=2))
    said = twincaps("train", "-m", *job).failed(143).err
    (line,) = [line for line in said.splitlines() if "Stopped" in line or "Error" in line]
    assert (
        "Resuming from step 2" in twincaps(*shlex.split(line.split(": ", 1)[1])[3:]).succeeded().err
    )


def test_a_path_that_looks_like_a_number_is_taken_as_typed():
    class_folders("2024_03", classes=12, images=3)
    job = ("data=folder", "data.path=2024_03", *MICRO[4:], "trainer.max_steps=1")
    call("train", *job, "hydra.run.dir=2024_04").succeeded()
    assert "already finished" in call("train", "resume=2024_04").err
    twincaps("train", "-m", *job, "hydra.sweep.dir=1.10").succeeded()
    assert {path.name for path in Path().glob("[12]*")} == {"2024_03", "2024_04", "1.10"}
