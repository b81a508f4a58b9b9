import csv
import shlex
import signal
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from tests.harness import BARE, FEW_GLYPHS, PATIENCE, call, metrics, started, wait_for

LONG = (
    *(*FEW_GLYPHS, *BARE, "model.encoder.widths=[16,16,32]", "couples.images=2"),
    *("trainer.max_steps=60", "trainer.validations=20"),
)
LAST = "run/checkpoints/last.ckpt"


def history(folder):
    with Path(folder, "metrics.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def never_stopped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    call("train", *LONG, "evaluation.trials=20", f"hydra.run.dir={folder}").succeeded()
    return folder


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGTERM, 143), (signal.SIGINT, 130), (signal.SIGKILL, -9)]
)
def test_stopped_and_resumed_equals_never_stopped(never_stopped, number, code):
    with started("train", *LONG, "evaluation.trials=20", "hydra.run.dir=run") as process:
        wait_for(LAST, process)
        process.send_signal(number)
        assert process.wait(PATIENCE) == code
    assert 0 < torch.load(LAST, weights_only=True)["global_step"] < 60
    log, arguments = Path("log.txt").read_text(), ["train", "resume=run"]
    assert "Traceback" not in log and "\r" not in log
    if number != signal.SIGKILL:
        assert shlex.split(log.splitlines()[-1])[-2:] == arguments
        call(*arguments).succeeded()
        assert history("run") == history(never_stopped)
    else:
        call(*arguments).succeeded()
    for name, read in [
        ("model.safetensors", load_file),
        ("checkpoints/last.ckpt", lambda path: torch.load(path, weights_only=True)["state_dict"]),
    ]:
        torch.testing.assert_close(read(f"run/{name}"), read(never_stopped / name), rtol=0, atol=0)
    assert not Path("outputs").exists()


def test_a_ddp_sweep_stops_on_sigterm_and_goes_on_when_run_again():
    sweep = ("train", "-m", "seed=0", "trainer=ddp_cpu", *LONG, "evaluation.trials=20")
    with started(*sweep, "hydra.sweep.dir=sweep") as process:
        wait_for("sweep/*/checkpoints/last.ckpt", process)
        process.terminate()
        assert process.wait(PATIENCE) == 143
    assert "Traceback" not in Path("log.txt").read_text()
    (job,) = Path("sweep").glob("*seed0*")
    step = torch.load(job / "checkpoints/last.ckpt", weights_only=True)["global_step"]
    with started(*sweep, "hydra.sweep.dir=sweep") as process:
        assert process.wait(PATIENCE) == 0
    assert step < 60 and f"Resuming from step {step}." in Path("log.txt").read_text()
    assert metrics(job)["ranks"] == 2
