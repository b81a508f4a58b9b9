import csv
import json
import re
import socket
import sys
from pathlib import Path

import pytest
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.support.harness import MICRO, ROOT, TINY, metrics, rows, run, twincaps
from tests.support.parts import Interrupt, callback
from tests.support.wandb_server import wandb_service

SWEEP = ("train", "-m", "hydra.sweep.dir=sweep")


def wandb_runs(folder):
    paths = sorted(Path(folder).rglob("offline-run-*"))
    summaries = (run(sys.executable, "-m", "wandb", "leet", "summary", path) for path in paths)
    return {path: json.loads(found.out) for path, found in zip(paths, summaries, strict=True)}


def test_two_jobs_on_two_ranks_give_two_folders_and_three_wandb_runs():
    settings = ("seed=0,1", "trainer=ddp_cpu", "logger=wandb", "+logger.tags=[pilot]")
    twincaps(*SWEEP, *TINY, *settings).succeeded()
    assert len(list(Path().rglob("metrics.json"))) == 2 and not Path("outputs").exists()
    for name in ("table.md", "table.tex", "figures/n_way.png", "report.html"):
        assert Path("sweep", name).stat().st_size

    *jobs, (path, summary) = wandb_runs("sweep").items()
    assert len({found["run_id"] for _, found in jobs}) == 2
    for seed, (path, found) in enumerate(jobs):
        (within,) = rows(path.parents[1], split="test", protocol="within")
        assert (found["config"]["seed"], found["exit_code"]) == (seed, 0)
        assert found["summary"]["final/test/within"] == within["accuracy"]
        assert {"train/loss", "train/lr", "worst_errors"} <= set(found["summary"])
        used = found["config"]
        assert (used["loss"], used["couples"]["classes"]) == ("softmax", 10)
        assert used["trainer"]["precision"] == metrics(path.parents[1])["precision"]
        curve = path / "files" / found["summary"]["curves/n_way_table"]["path"]
        expected = rows(path.parents[1], split="test", protocol="between")
        points = [accuracy for *_, accuracy in json.loads(curve.read_text())["data"]]
        assert points == pytest.approx([row["accuracy"] for row in expected])
        records = next(path.glob("*.wandb")).read_bytes()
        assert b"model.safetensors" in records and found["tags"] == ["pilot"]
        # The record that gives every metric, `*`, its axis.
        assert re.search(rb"\x12\x01\*..trainer/global_step", records, re.DOTALL)
    assert set(jobs[0][1]["summary"]) == set(jobs[1][1]["summary"])
    assert {"table", "curves/n_way_table", "figures/n_way"} <= set(summary["summary"])


def test_each_panel_of_the_dashboard_names_what_a_sweep_logs():
    settings = ("model.optimizer.lr=1e-3,2e-3", "evaluation.shots=2", "logger=wandb")
    twincaps(*SWEEP, *TINY, *settings).succeeded()
    runs = wandb_runs("sweep").values()
    logged = {key for found in runs for key in found["summary"]}
    with wandb_service() as service:
        twincaps("dashboard", env=service.environment).succeeded()
    sections = json.loads(service.views["view0"]["spec"])["section"]["panelBankConfig"]["sections"]
    named = set()
    for panel in (panel["config"] for section in sections for panel in section["panels"]):
        keys = [*panel.get("metrics", []), *filter(None, map(panel.get, ("xAxis", "yAxis")))]
        keys += re.findall(
            r'(?:"tableKey", "value"|"key": {[^}]*"val"): "([^"]+)"', json.dumps(panel)
        )
        assert keys
        named |= {key.removeprefix("summary:") for key in keys}
        assert panel.get("groupBy", "model.value.name") == "model.value.name"
    assert (
        {"table", "comparison", "curves/n_shot_table", "worst_errors", "parameters"}
        <= named
        <= logged
    )
    assert all(found["config"]["model"]["name"] for found in list(runs)[:2])


@pytest.mark.parametrize("how", [(*SWEEP, "seed=0"), ("train", "hydra.run.dir=sweep/run")])
def test_a_loggers_failure_costs_no_result_and_a_rerun_logs_it(how, not_about_figures):
    def has_model():
        return any(b"model.safetensors" in x.read_bytes() for x in Path("sweep").rglob("*.wandb"))

    Path("home").touch()  # no folder can be made in it
    job = (*how, *MICRO, "trainer.max_steps=1", "logger=wandb")
    first = twincaps(*job, env={"WANDB_DATA_DIR": "home/data"}).succeeded()
    assert "verification" in first.out and "A logger failed" in first.err and not has_model()
    (result,) = Path("sweep").glob("*/metrics.json")
    again, before = job if "-m" in how else ("train", "resume=sweep/run"), result.read_bytes()
    assert "Training" not in twincaps(*again).succeeded().err
    assert has_model() and result.read_bytes() == before
    assert "already finished" in twincaps(*again).succeeded().err


def test_a_failed_job_is_a_failed_wandb_run():
    twincaps("train", *MICRO, "model.optimizer.lr=1e30", "logger=wandb").failed(1, "NaN")
    assert [found["exit_code"] for found in wandb_runs(".").values()] == [1]


def test_a_trial_of_the_sweep_file_is_the_agents_one_run():
    sweep = yaml.safe_load((ROOT / "examples/wandb_sweep.yaml").read_text())
    assert (
        sweep["project"] == yaml.safe_load((ROOT / "conf/logger/wandb.yaml").read_text())["project"]
    )
    fixed = [each for each in sweep["command"] if "=" in each and each != "data=omniglot"]
    drawn = [f"{key}={space['max']}" for key, space in sweep["parameters"].items()]
    agent = {"WANDB_SWEEP_ID": "search", "WANDB_RUN_ID": "trial7", "WANDB_PROJECT": "theirs"}
    job = (*fixed, *drawn, *MICRO, "trainer.max_steps=6", "trainer=ddp_cpu", "hydra.run.dir=run")
    assert "Ignoring" not in twincaps("train", *job, env=agent).succeeded().err
    (found,) = wandb_runs(".").values()
    assert found["run_id"] == "trial7" == Path("run/wandb/id.txt").read_text()
    assert found["summary"][sweep["metric"]["name"]] == metrics("run")["validation_score"]


def test_a_missing_wandb_key_is_named_before_training(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:  # stands in for W&B, and never answers
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        online = {"WANDB_MODE": "online", "WANDB_BASE_URL": address, "HOME": str(tmp_path)}
        result = twincaps("train", *TINY, "logger=wandb", env=online)
    assert "Training" not in result.failed(1, "WANDB_API_KEY", "WANDB_MODE=offline").err


def test_many_loggers_and_a_users_own_go_on_after_a_resume():
    own = "++logger.own={_target_:lightning.pytorch.loggers.CSVLogger,save_dir:own}"
    steps = ("trainer.max_steps=4", "+trainer.log_every_n_steps=1", "trainer.validations=2")
    job = (*MICRO, *steps, "logger=many", own, *callback(Interrupt, step=2), "hydra.run.dir=run")
    twincaps("train", *job).failed(143)
    twincaps("train", "resume=run").succeeded()
    events = EventAccumulator("run/tensorboard").Reload()
    assert [event.step for event in events.Scalars("train/loss")] == [0, 1, 2, 3]
    (final,) = rows("run", split="test")
    assert events.Scalars("final/test/verification")[0].value == pytest.approx(final["accuracy"])
    logged = [r for p in sorted(Path("own").rglob("metrics.csv")) for r in csv.DictReader(p.open())]
    assert [row["step"] for row in logged if row["train/loss"]] == list("0123")
    assert len({found["run_id"] for found in wandb_runs("run").values()}) == 1


def test_a_sweep_that_gains_a_seed_keeps_one_summary_run():
    names = []
    for seeds in ("seed=0", "seed=0,1"):
        twincaps(*SWEEP, *MICRO, "trainer.max_steps=1", "logger=wandb", seeds).succeeded()
        names += [
            path.name.rpartition("-")[2] for path in Path("sweep/wandb").glob("offline-run-*")
        ]
    assert len(names) == 2 and names[0] == names[1]
