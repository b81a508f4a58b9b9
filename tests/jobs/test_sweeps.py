import csv
import json
import os
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest
import yaml

from tests.harness import (
    BARE,
    MICRO,
    ROOT,
    TINY,
    call,
    cold,
    metrics,
    rows,
    started,
    twincaps,
    wait_for,
)
from tests.makers import config_of
from twincaps.cli.hydra_app import CONF
from twincaps.data import Glyphs
from twincaps.jobs import assembly
from twincaps.jobs.slots import gpu_slot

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


def test_a_sweep_says_how_long_it_will_take():
    with started(*SWEEP[:3], *MICRO, f"trainer.max_steps={10**8}", "seed=0,1") as sweep:
        wait_for("sweep/jobs.txt", sweep)
        sweep.send_signal(signal.SIGINT)
        said = sweep.result().failed(130).err
    assert re.match(r"The sweep has 2 jobs to run. Expect about [\d.]+ hours", said)


def test_a_sweep_of_the_first_release_finds_its_jobs():
    job = shutil.copytree(ROOT / "tests/fixtures/format1/stopped", "sweep/twincaps_small-seed0-1")
    shutil.copy(f"{job}/checkpoints/last.ckpt", f"{job}/checkpoints/best.ckpt")
    overrides = yaml.safe_load(Path(job, "config.yaml").read_text())["overrides"]
    result = twincaps("train", "-m", *overrides, "hydra.sweep.dir=sweep").succeeded()
    assert "Resuming from step" in result.err and metrics(job)["steps"] == 40


def test_a_search_uses_validation_alone_and_prints_its_best_trial():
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
    assert Path("sweep/figures/search.png").exists()


def test_a_search_refuses_test_data():
    twincaps("train", "-m", "search=optuna", "evaluation.splits=[test]").failed(2, "never sees")


@pytest.mark.parametrize("path", sorted(CONF.glob("experiment/*.yaml")), ids=lambda path: path.stem)
def test_every_experiment_builds_its_models(path):
    swept = yaml.safe_load(path.read_text()).get("hydra", {}).get("sweeper", {}).get("params", {})
    jobs = [f"{key}={value}" for key in swept if key != "seed" for value in swept[key].split(",")]
    configs = [config_of(f"experiment={path.stem}", job) for job in jobs or ["seed=0"]]
    assert len({json.dumps([c["model"], c["data"], c["loss"]]) for c in configs}) == len(configs)
    assert all(assembly.new_model(config).parameter_count for config in configs)
