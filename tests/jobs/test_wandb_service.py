"""What needs W&B's service, against a stand-in."""

import json
from pathlib import Path

import pytest

from tests.support.harness import BARE, FEW_GLYPHS, MICRO, metrics, rows, twincaps
from tests.support.parts import Interrupt, Waits, callback
from tests.support.wandb_server import wandb_service

pytestmark = pytest.mark.usefixtures("not_about_figures")
JOB = (*MICRO, "trainer.max_steps=2", "logger=wandb")


@pytest.fixture
def service():
    with wandb_service() as service:
        yield service


def test_the_dashboard_is_one_view_however_often_it_is_saved(service):
    service.views["theirs"] = theirs = {"id": "theirs", "name": "nw-a-v", "displayName": "twincaps"}
    address = twincaps("dashboard", env=service.environment).succeeded().out
    assert address == f"{service.address}/ada/twincaps?nw=twincaps\n"
    spec = json.loads(service.views["view1"]["spec"])
    spec["section"]["panelBankConfig"]["sections"] = []
    spec["section"]["runSets"][0]["search"]["query"] = "koch"
    service.views["view1"]["spec"] = json.dumps(spec)
    assert twincaps("dashboard", env=service.environment).succeeded().out == address
    assert list(service.views) == ["theirs", "view1"] and service.views["theirs"] is theirs
    saved = json.loads(service.views["view1"]["spec"])["section"]
    assert saved["panelBankConfig"]["sections"] and saved["runSets"][0]["search"]["query"] == "koch"


def test_the_dashboard_names_a_missing_project_or_key(service):
    twincaps("dashboard", "--project=other", env=service.environment).failed(
        1, "ada/other", "logger=wandb"
    )
    twincaps("dashboard", env=service.environment | {"WANDB_API_KEY": ""}).failed(1, "wandb login")
    assert not service.views


def test_a_logged_model_is_evaluated_and_fine_tuned_by_its_name(service):
    twincaps("train", *JOB, "hydra.run.dir=run", env=service.environment).succeeded()
    (logged,) = (x for x in service.logged if x["artifactTypeName"] == "model")
    about, (final,) = json.loads(logged["metadata"]), rows("run", split="test")
    assert logged["artifactCollectionName"] == "twincaps_small"
    assert about["scores"]["final/test/verification"] == final["accuracy"]
    assert about["config"]["trainer"]["max_steps"] == 2
    service.models["twincaps_small:seed0"] = Path("run/model.safetensors").read_bytes()
    name, data = (
        "wandb://ada/twincaps/twincaps_small:seed0",
        (*FEW_GLYPHS, *BARE, "evaluation.trials=20"),
    )
    twincaps(
        "evaluate", f"model_path={name}", *data, "hydra.run.dir=scored", env=service.environment
    ).succeeded()
    assert rows("scored", split="test") == [final]
    tuning = (f"init={name}", *data, "trainer.max_steps=2", *callback(Interrupt, step=1))
    twincaps("train", *tuning, "hydra.run.dir=tuned", env=service.environment).failed(143)
    twincaps("train", "resume=tuned").succeeded()  # with no service
    assert metrics("tuned")["parameters"] == metrics("run")["parameters"]
    twincaps("evaluate", f"model_path={name}9", env=service.environment).failed(
        1, "seed09", "wandb://"
    )


def asking_often():
    from wandb.sdk.lib.run_stopping import RunStopChecker

    RunStopChecker.__init__.__kwdefaults__["poll_interval"] = 0.2


def test_stop_ends_one_job_of_a_sweep(service):
    service.stopped = lambda run: "seed0" in run["displayName"] and Path("waiting").exists()
    sweep = ("-m", *JOB, "seed=0,1", *callback(Waits, seed=0), "hydra.sweep.dir=sweep")
    eager = service.environment | {"WANDB_X_FILE_STREAM_TRANSMIT_INTERVAL": "0.2"}
    assert (
        "was stopped" in twincaps("train", *sweep, env=eager, prepare=asking_often).succeeded().err
    )
    assert [metrics(x.parent)["seed"] for x in Path("sweep").glob("*/metrics.json")] == [1]
    assert any(Path("sweep").glob("*seed0*/checkpoints/last.ckpt"))
    assert "1 of 2" in Path("sweep/table.md").read_text()


def test_a_job_whose_run_was_deleted_goes_on_in_a_new_one(service):
    job = (*JOB, *callback(Interrupt, step=1), "hydra.run.dir=run")
    twincaps("train", *job, env=service.environment).failed(143)
    service.deleted.add(first := Path("run/wandb/id.txt").read_text())
    impatient = service.environment | {"WANDB_INIT_TIMEOUT": "4"}  # the library retries till then
    assert f"{first} was deleted" in twincaps("train", "resume=run", env=impatient).succeeded().err
    assert list(service.runs) == [first, Path("run/wandb/id.txt").read_text()]
