import json
import shutil
from pathlib import Path

import pytest
import torch

from tests.support import pretend_gpu
from tests.support.harness import BARE, FEW_GLYPHS, MICRO, call, metrics, twincaps
from tests.support.makers import MODELS, class_folders, image_set, tiny_model
from tests.support.parts import HostReads, Interrupt, callback
from twincaps.classifiers import BUILT_IN
from twincaps.evaluation.open_set import open_set_answers
from twincaps.evaluation.scoring import ModelScorer, score_trials
from twincaps.evaluation.trials import Trials
from twincaps.models import load_model
from twincaps.recognition import adapting

pytestmark = pytest.mark.usefixtures("not_about_figures")

SMALLEST = {"koch": 65, "sabour": 33, "protonet": 16, "relationnet": 24}


def on_gpu(*arguments):
    return twincaps(*arguments, prepare=pretend_gpu.install)


def breaking_each_rule():
    pretend_gpu.install()
    ours, hosts = torch.ones(3).to("cuda"), torch.ones(3)
    assert (ours + 1).is_cuda and not ours.cpu().is_cuda and pretend_gpu.state.host_reads == 1
    for breach in (ours.numpy, ours.double, lambda: ours + hosts, lambda: hosts[ours.long()]):
        with pytest.raises((TypeError, RuntimeError)):
            breach()


def test_the_pretend_gpu_keeps_the_rules():
    twincaps("--version", prepare=breaking_each_rule).succeeded()


@pytest.mark.parametrize("model", [*MODELS[:6], "protonet", "relationnet"])
@pytest.mark.parametrize("trainer", ["gpu", "ddp"])
def test_a_model_trains_stops_resumes_and_predicts(model, trainer):
    side = SMALLEST.get(model, 24)
    shape = ("couples=dense", "couples.classes=2", f"model.height={side}", f"model.width={side}")
    few = (*FEW_GLYPHS[2:], "data.train_alphabets=1", "data.held_out_alphabets=1", *BARE)
    short = ("trainer.max_steps=2", "trainer.validations=2", "evaluation.trials=10")
    job = (f"model={model}", f"trainer={trainer}", *shape, *few, *short, "hydra.run.dir=run")
    on_gpu("train", *job, *callback(Interrupt, step=1)).failed(143)
    assert "Resuming from step 1." in on_gpu("train", "resume=run").succeeded().err
    found = metrics("run")
    assert (found["hardware"], found["ranks"]) == (pretend_gpu.NAME, 1 + (trainer == "ddp"))
    if trainer == "gpu":
        asked = (
            "predict",
            class_folders("mine", 3, 1),
            "mine/c01",
            "--model=run/model.safetensors",
        )
        (there,), (here,) = (way(*asked, "--json").succeeded().records for way in (on_gpu, call))
        assert there["score"] == pytest.approx(here["score"], abs=0.05, rel=1e-2)
    shutil.rmtree("run")


def test_the_pretrained_recipe_augments_on_the_device():
    job = ("experiment=pretrained", "data=glyphs", *MICRO, "couples.classes=4")
    on_gpu("train", *job, "trainer=gpu", "trainer.max_steps=2", "hydra.run.dir=run").succeeded()
    assert metrics("run")["hardware"] == pretend_gpu.NAME


def test_every_protocol_and_command_runs(finished_run):
    model = finished_run / "model.safetensors"
    every = "verification,within,between,open_set,retrieval,small_changes,styles"
    protocols = f"evaluation.protocols=[{every}]"
    on_gpu("evaluate", f"model_path={model}", protocols, "hydra.run.dir=run").succeeded()
    there = [row for row in metrics("run")["results"] if row["protocol"] != "retrieval"]
    here = metrics(finished_run)["results"]
    assert [r["accuracy"] for r in there] == pytest.approx([r["accuracy"] for r in here], abs=0.03)
    class_folders("mine", 3, 2)
    assert on_gpu("verify", "mine/c00/0.png", "mine/c00/1.png").succeeded().out.startswith("same")
    on_gpu("explain", "mine/c00/0.png", "mine/c00/1.png").succeeded()
    for command in ("enroll", "calibrate"):
        on_gpu(command, "mine", f"{command}.safetensors").succeeded()


@pytest.mark.parametrize(
    ("trainer", "groups", "waits"),
    [(["gpu"], 0, 0), (["ddp", "+trainer.sync_batchnorm=false"], 1, 0), (["ddp"], 1, 1)],
)
def test_only_logging_and_synchronised_batchnorm_wait_for_the_device(trainer, groups, waits):
    steps = ("trainer.max_steps=8", "trainer.validations=1", "+trainer.log_every_n_steps=4")
    on_gpu(
        "train", *MICRO, *steps, f"trainer={trainer[0]}", *trainer[1:], *callback(HostReads)
    ).succeeded()
    for path in [Path("reads0.json"), *Path().glob("reads1.json")]:
        found = json.loads(path.read_text())
        assert [bool(reads) for reads in found["reads"]] == [*[waits] * 3, 1, *[waits] * 3]
        assert found["groups"] == groups


def with_no_kernels():
    pretend_gpu.install()
    pretend_gpu.state.has_kernels = False


@pytest.mark.parametrize("command", [("train", *MICRO), ("verify", "a.png", "b.png")])
def test_a_card_that_this_torch_cannot_use_is_named(command):
    result = twincaps(*command, prepare=with_no_kernels)
    assert "Training" not in result.failed(1, pretend_gpu.NAME, "pip install", "cu126").err


def scoring_many_trials():
    pretend_gpu.install()
    torch.manual_seed(0)
    model = tiny_model().eval()
    embeddings = model(torch.rand(50, 1, 16, 16)).detach()
    drawn = torch.randint(50, (200, 1 + 20 * 19)).numpy()
    trials = Trials(drawn[:, 0], drawn[:, 1:].reshape(-1, 20, 19))
    here = score_trials(ModelScorer(model, [embeddings]), trials)
    there = score_trials(ModelScorer(model.to("cuda"), [embeddings.to("cuda")]), trials)
    assert 0 < pretend_gpu.state.host_reads < 10
    torch.testing.assert_close(there, here, atol=1e-4, rtol=1e-4)


def test_the_host_does_not_wait_for_each_trial():
    twincaps("--version", prepare=scoring_many_trials).succeeded()


def drawing_many_open_sets():
    def answers(model, embeddings, classes, count):
        return open_set_answers(
            model, images, embeddings, within=False, classes=classes, count=count, seed=0,
            false_accept=0.3, calibration_for=lambda _: calibration,
        )  # fmt: skip

    pretend_gpu.install()
    images, calibration = image_set([2] * 260), load_model().calibration
    for size in ((5, 2000), (250, 250)):
        model = tiny_model().eval()
        embeddings = model(torch.rand(len(images), 1, 16, 16)).detach()
        here, pretend_gpu.state.host_reads = answers(model, embeddings, *size), 0
        there = answers(model.to("cuda"), embeddings.to("cuda"), *size)
        assert 0 < pretend_gpu.state.host_reads < 25
        for ours, theirs in zip(here, there, strict=True):
            assert (ours.outcomes == theirs.outcomes).mean() > 0.99


def test_the_host_does_not_wait_for_each_open_set_or_short_list():
    twincaps("--version", prepare=drawing_many_open_sets).succeeded()


def test_every_classifier_and_adapting_run(finished_run):
    model = finished_run / "model.safetensors"
    job = (
        "evaluate",
        f"model_path={model}",
        "evaluation.protocols=[episodes]",
        "evaluation.ways=3",
    )
    job += ("evaluation.shots=2", "evaluation.episodes=20", f"evaluation.classifiers={[*BUILT_IN]}")
    on_gpu(*job, "hydra.run.dir=there").succeeded()
    call(*job, "hydra.run.dir=here").succeeded()
    there, here = ([x["accuracy"] for x in metrics(run)["results"]] for run in ("there", "here"))
    assert there == pytest.approx(here, abs=0.02) and len(here) > 16
    folder = class_folders("mine", 2, 2)
    enroll = ("enroll", folder, "a.safetensors", f"--model={model}", "--unlabelled", folder)
    twincaps(*enroll, prepare=briefly_on_gpu).succeeded()
    asked = ("predict", "a.safetensors", "mine/c01/0.png", "--json")
    (ours,), (theirs,) = (way(*asked).succeeded().records for way in (on_gpu, call))
    assert ours["score"] == pytest.approx(theirs["score"], abs=0.05, rel=1e-2)


def briefly_on_gpu():
    pretend_gpu.install()
    adapting.STEPS = 1
