import csv
import re
import shlex
import signal
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from tests.support.harness import MICRO, call, metrics, started, twincaps, wait_for
from tests.support.parts import Interrupt, MissesASignal, callback

pytestmark = pytest.mark.usefixtures("not_about_figures")

JOB = (*MICRO, "trainer.max_steps=30", "trainer.validations=3")
LAST = "run/checkpoints/last.ckpt"


def history(folder):
    with Path(folder, "metrics.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def never_stopped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    call("train", *JOB, f"hydra.run.dir={folder}").succeeded()
    return folder


@pytest.mark.parametrize(
    ("number", "code", "saved"),
    [(signal.SIGTERM, 143, 13), (signal.SIGINT, 130, 13), (signal.SIGKILL, -9, 10)],
)
def test_stopped_and_resumed_equals_never_stopped(never_stopped, number, code, saved):
    stop = callback(Interrupt, step=13, number=int(number))
    log = twincaps("train", *JOB, *stop, "hydra.run.dir=run").failed(code).err
    assert torch.load(LAST, weights_only=True)["global_step"] == saved and "\r" not in log
    call("train", "resume=run").succeeded()
    if number != signal.SIGKILL:
        assert shlex.split(log.splitlines()[-1])[-2:] == ["train", "resume=run"]
        assert history("run") == history(never_stopped)
    for name, read in [
        ("model.safetensors", load_file),
        ("checkpoints/last.ckpt", lambda path: torch.load(path, weights_only=True)["state_dict"]),
    ]:
        torch.testing.assert_close(read(f"run/{name}"), read(never_stopped / name), rtol=0, atol=0)
    assert not Path("outputs").exists()


def test_a_ddp_sweep_stops_on_sigterm_and_goes_on_when_run_again():
    long = (*MICRO, "trainer.max_steps=120", "trainer.validations=12")
    sweep = ("train", "-m", "seed=0", "trainer=ddp_cpu", *long, "hydra.sweep.dir=sweep")
    with started(*sweep) as first:
        wait_for("sweep/*/checkpoints/last.ckpt", first)
        first.send_signal(signal.SIGTERM)
        assert first.result().failed(143).err.startswith("The sweep has 1 job.")
    (job,) = Path("sweep").glob("*seed0*")
    step = torch.load(job / "checkpoints/last.ckpt", weights_only=True)["global_step"]
    assert step < 120 and f"Resuming from step {step}." in twincaps(*sweep).succeeded().err
    assert metrics(job)["ranks"] == 2


def test_a_job_that_misses_the_signal_as_it_starts_still_stops():
    endless = (*MICRO, f"trainer.max_steps={10**8}", *callback(MissesASignal))
    twincaps("train", "-m", *endless, "hydra.sweep.dir=sweep").failed(143)
    assert any(Path("sweep").glob("*/checkpoints/last.ckpt"))


def test_under_submitit_either_signal_saves_requeues_and_resumes(pytestconfig, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    signals = [
        f"++callbacks.{name}={{_target_:tests.support.parts.Interrupt,step:{step},number:{int(number)},to_parent:true}}"
        for name, step, number in [("limit", 3, signal.SIGUSR2), ("preemption", 13, signal.SIGTERM)]
    ]
    launcher = ("hydra/launcher=submitit_local", "hydra.sweep.dir=sweep", "trainer=ddp_cpu")
    twincaps("train", "-m", *JOB, *signals, *launcher).succeeded()
    (job,) = Path("sweep").glob("*seed0*")
    assert (metrics(job)["steps"], metrics(job)["ranks"]) == (30, 2)
    log = "".join(path.read_text() for path in Path("sweep/.submitit").rglob("*log.*"))
    assert log.count("Requeued job") == 2
    assert "Resuming from step 3." in log and "Resuming from step 13." in log


def test_a_damaged_checkpoint_is_refused_and_the_best_one_offered():
    twincaps("train", *JOB, *callback(Interrupt, step=13), "hydra.run.dir=run").failed(143)
    content = bytearray(Path(LAST).read_bytes())
    weights = torch.load(LAST, weights_only=True)["state_dict"]["model.encoder.whole.weight"]
    content[content.index(weights.numpy().tobytes()[:16]) + 1] ^= 1
    Path(LAST).write_bytes(content)
    call("train", "resume=run").failed(1, "damaged", "copy", "best.ckpt")
    assert Path(LAST).read_bytes() == content
    Path("run/checkpoints/last.ckpt").write_bytes(Path("run/checkpoints/best.ckpt").read_bytes())
    assert "Resuming from step 10." in call("train", "resume=run").succeeded().err


def test_a_run_that_accumulates_its_gradients_resumes_exactly_too():
    job = (*JOB, "trainer.accumulate_grad_batches=2")
    said = call("train", *job, "hydra.run.dir=whole").succeeded().err
    assert re.findall(r"Step (\d+):", said) == ["10", "20", "30"]
    twincaps("train", *job, *callback(Interrupt, step=13), "hydra.run.dir=run").failed(143)
    call("train", "resume=run").succeeded()
    ours, theirs = (load_file(f"{folder}/model.safetensors") for folder in ("run", "whole"))
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
    assert history("run") == history("whole")
