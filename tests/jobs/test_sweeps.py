import csv
import json
import os
import socket
import sys
from pathlib import Path

import pytest
import yaml

from tests.harness import BARE, PATIENCE, TINY, call, metrics, rows, run, started, twincaps
from tests.makers import config_of
from twincaps.cli.hydra_app import CONF
from twincaps.data import Glyphs
from twincaps.jobs import assembly
from twincaps.jobs.slots import gpu_slot
from twincaps.training.settings import TrainerSettings

SWEEP = ("train", "-m", "hydra.sweep.dir=sweep", *TINY)


def table():
    with Path("sweep/table.csv").open() as file:
        return list(csv.DictReader(file))


def wandb_runs(folder):
    paths = sorted(Path(folder).rglob("offline-run-*"))
    summaries = (run(sys.executable, "-m", "wandb", "leet", "summary", path) for path in paths)
    return {path: json.loads(found.out) for path, found in zip(paths, summaries, strict=True)}


def test_two_jobs_on_two_ranks_give_two_folders_and_three_wandb_runs():
    twincaps(*SWEEP, "seed=0,1", "trainer=ddp_cpu", "logger=wandb").succeeded()
    assert len(list(Path().rglob("metrics.json"))) == 2 and not Path("outputs").exists()
    for name in ("table.md", "table.tex", "figures/n_way.png", "report.html"):
        assert Path("sweep", name).stat().st_size
    assert [row["seeds"] for row in table()] == ["2"]

    *jobs, (path, summary) = wandb_runs("sweep").items()
    assert len({found["run_id"] for _, found in jobs}) == 2
    for seed, (path, found) in enumerate(jobs):
        (within,) = rows(path.parents[1], split="test", protocol="within")
        assert (found["config"]["seed"], found["exit_code"]) == (seed, 0)
        assert found["summary"]["final/test/within"] == within["accuracy"]
        assert {"train/loss", "validation/accuracy", "worst_errors"} <= set(found["summary"])
        curve = path / "files" / found["summary"]["curves/n_way_table"]["path"]
        expected = rows(path.parents[1], split="test", protocol="between")
        points = [accuracy for *_, accuracy in json.loads(curve.read_text())["data"]]
        assert points == pytest.approx([row["accuracy"] for row in expected])
        assert b"model.safetensors" in next(path.glob("*.wandb")).read_bytes()
    assert set(jobs[0][1]["summary"]) == set(jobs[1][1]["summary"])
    assert {"table", "curves/n_way_table", "figures/n_way"} <= set(summary["summary"])


def test_a_failed_job_spares_the_others_and_a_second_sweep_skips_what_finished():
    sweep = (*SWEEP, *BARE, "model.optimizer.lr=1e30,1e-3")
    twincaps(*sweep, "logger=wandb").failed(1, "NaN")
    by_seeds = {row["seeds"]: row for row in table()}
    assert "failed" in by_seeds["0"]["problems"] and "lr=0.001" in by_seeds["1"]["model"]
    jobs = [found for found in wandb_runs("sweep").values() if found["name"] != "summary"]
    assert sorted(found["exit_code"] for found in jobs) == [0, 1]

    (finished,) = Path().rglob("metrics.json")
    before = finished.stat().st_mtime_ns
    again = call(*sweep[:-1], "model.optimizer.lr=1e-3", "logger=wandb")
    assert "has already finished" in again.err and finished.stat().st_mtime_ns == before


def test_a_job_that_fails_on_two_ranks_does_not_hang():
    settings = ("trainer=ddp_cpu", "model.optimizer.lr=1e30", "hydra.run.dir=run")
    assert twincaps("train", *TINY, *settings).failed(1).err.count("NaN") == 1


def test_ranks_must_share_the_batch_evenly():
    settings = ("trainer=ddp_cpu", "couples.groups=3", "hydra.run.dir=run")
    twincaps("train", *TINY, *settings).failed(2, "Set couples.groups=4")


class GlyphsThatNoteTheirGpu(Glyphs):
    def __init__(self, **settings):
        super().__init__(**settings)
        Path(f"gpu-{os.environ['CUDA_VISIBLE_DEVICES']}").touch()


def test_jobs_side_by_side_get_different_gpus(pytestconfig):
    # The names are of no real card, so the jobs themselves fall back to the CPU.
    environment = {"CUDA_VISIBLE_DEVICES": "70,71", "PYTHONPATH": str(pytestconfig.rootpath)}
    source = "data._target_=tests.jobs.test_sweeps.GlyphsThatNoteTheirGpu"
    launcher = ("hydra/launcher=joblib", "hydra.launcher.n_jobs=2")
    twincaps(*SWEEP, *BARE, "seed=0,1", source, *launcher, env=os.environ | environment).succeeded()
    assert sorted(path.name for path in Path().glob("gpu-*")) == ["gpu-70", "gpu-71"]
    assert [row["seeds"] for row in table()] == ["2"]


def test_every_gpu_gets_a_job_before_any_gets_two(tmp_path):
    slots = [gpu_slot(tmp_path, ["a", "b"], jobs_per_gpu=2) for _ in range(5)]
    assert [slot.__enter__()["CUDA_VISIBLE_DEVICES"] for slot in slots[:4]] == list("abab")
    slots[1].__exit__(None, None, None)
    assert slots[4].__enter__() == {"CUDA_VISIBLE_DEVICES": "b"}


def test_submitit_runs_a_ddp_job():
    twincaps(*SWEEP, *BARE, "trainer=ddp_cpu", "hydra/launcher=submitit_local").succeeded()
    (job,) = Path("sweep").glob("*seed0*")
    assert metrics(job)["ranks"] == 2 and table()[0]["seeds"] == "1"


def test_two_nodes_train_one_job(free_port):
    job = ("train", *TINY, *BARE, "trainer=ddp_cpu", "trainer.devices=1", "trainer.num_nodes=2")
    meeting = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port)}
    with (
        started(*job, "hydra.run.dir=run", env=meeting | {"NODE_RANK": "0"}) as first,
        started(*job, "hydra.run.dir=run", env=meeting | {"NODE_RANK": "1"}, log_file="1") as other,
    ):
        assert (first.wait(PATIENCE), other.wait(PATIENCE)) == (0, 0)
    assert metrics("run")["ranks"] == 2


def test_slurm_tells_the_nodes_where_to_meet(monkeypatch):
    slurm = {"SLURM_NODEID": "1", "SLURM_NODELIST": "node[3-4]", "SLURM_JOB_ID": "1234"}
    monkeypatch.setattr(os, "environ", os.environ | slurm)
    cluster = TrainerSettings(1, accelerator="cpu", strategy="ddp", num_nodes=2).cluster()
    assert (cluster.node_rank(), cluster.main_address) == (1, "node3")


def test_a_missing_wandb_key_is_named_before_training(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:  # stands in for W&B, and never answers
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        online = {"WANDB_MODE": "online", "WANDB_BASE_URL": address, "HOME": str(tmp_path)}
        result = twincaps("train", *TINY, "logger=wandb", env=os.environ | online, input="")
    assert "Training" not in result.failed(1, "WANDB_API_KEY", "WANDB_MODE=offline").err


@pytest.mark.parametrize("path", sorted(CONF.glob("experiment/*.yaml")), ids=lambda path: path.stem)
def test_every_experiment_builds_its_models(path):
    swept = yaml.safe_load(path.read_text()).get("hydra", {}).get("sweeper", {}).get("params", {})
    jobs = [f"{key}={value}" for key in swept if key != "seed" for value in swept[key].split(",")]
    configs = [config_of(f"experiment={path.stem}", job) for job in jobs or ["seed=0"]]
    assert len({json.dumps([c["model"], c["data"], c["loss"]]) for c in configs}) == len(configs)
    assert all(assembly.new_model(config).parameter_count for config in configs)
