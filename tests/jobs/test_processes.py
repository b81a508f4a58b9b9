import os
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from tests.support.harness import MICRO, call, metrics, started, twincaps
from tests.support.makers import config_of
from tests.support.parts import (
    Denormals,
    Fail,
    Interrupt,
    callback,
    two_threads,
    wait_for_a_failure,
)
from twincaps.cli import train as train_command
from twincaps.formats.run_folder import write_config
from twincaps.training.trainer import TrainerSettings

pytestmark = pytest.mark.usefixtures("not_about_figures")

JOB = ("train", *MICRO, "trainer.max_steps=4", "trainer=ddp_cpu")


@pytest.fixture
def on_two_nodes(free_port):
    def train(*settings, hold_back_first=None):
        job = (*JOB, *settings, "trainer.devices=1", "trainer.num_nodes=2", "hydra.run.dir=run")
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port)}
        with ExitStack() as stack:
            nodes = [
                started(*job, env=meeting | {"NODE_RANK": rank}, prepare=prepare)
                for rank, prepare in (("0", hold_back_first), ("1", None))
            ]
            return [node.result() for node in list(map(stack.enter_context, nodes))]

    return train


def test_two_nodes_end_with_the_weights_of_two_processes_on_one(on_two_nodes):
    assert [result.code for result in on_two_nodes()] == [0, 0]
    twincaps(*JOB, "hydra.run.dir=one").succeeded()
    assert metrics("run")["ranks"] == metrics("one")["ranks"] == 2
    weights = (load_file(f"{folder}/model.safetensors") for folder in ("run", "one"))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("trouble", "phrase"),
    [
        (callback(Fail, rank=0), "ArithmeticError: the rank's own trouble"),
        (callback(Fail, rank=1), "ArithmeticError: the rank's own trouble"),
        (callback(Interrupt, step=2, rank=1, number=int(signal.SIGKILL)), "killed by signal 9"),
        (["model.optimizer.lr=1e30"], "NaN"),
    ],
)
@pytest.mark.parametrize("nodes", [1, 2])
def test_any_ranks_failure_ends_the_job_and_is_told_once(on_two_nodes, nodes, trouble, phrase):
    results = (
        on_two_nodes(*trouble) if nodes > 1 else [twincaps(*JOB, *trouble, "hydra.run.dir=run")]
    )
    assert [result.code for result in results] == [1] * nodes
    printed = "".join(result.err for result in results)
    assert printed.count(phrase) == 1 and "gloo" not in printed
    assert phrase in Path("run/error.txt").read_text()


def test_a_rank_that_is_left_waiting_is_ended(on_two_nodes):
    """The first node is slow to start, and waits to meet the second, which has already failed."""
    trouble = "++callbacks.early._target_=tests.support.parts.fail_on_second_node"
    results = on_two_nodes(trouble, hold_back_first=wait_for_a_failure)
    assert [result.code for result in results] == [1, 2]
    assert "no such disk" in Path("run/error.txt").read_text()


def test_another_nodes_config_may_appear_while_the_folder_is_checked(monkeypatch):
    is_an_attempt, config = train_command._is_an_attempt, config_of()

    def as_the_other_node_starts(folder):
        answer = is_an_attempt(folder)
        write_config(folder, config)
        return answer

    monkeypatch.setattr(train_command, "_is_an_attempt", as_the_other_node_starts)
    call("train", *MICRO, "trainer.max_steps=2", "hydra.run.dir=run").succeeded()


def test_ranks_must_share_the_batch_evenly():
    result = twincaps(*JOB, "couples.groups=3").failed(2, "Set couples.groups=4")
    assert result.err.count("cannot share") == 1


def test_torchrun_is_refused_with_the_command_to_use():
    torchrun = {"TORCHELASTIC_RUN_ID": "none", "LOCAL_WORLD_SIZE": "2", "WORLD_SIZE": "2"}
    result = twincaps("train", "trainer=ddp_cpu", env=torchrun | {"LOCAL_RANK": "0"})
    result.failed(2, "leave out torchrun", "python train.py trainer=ddp_cpu trainer.devices=2")


def test_slurm_tells_the_nodes_where_to_meet(monkeypatch):
    slurm = {"SLURM_NODEID": "1", "SLURM_NODELIST": "node[3-4]", "SLURM_JOB_ID": "1234"}
    monkeypatch.setattr(os, "environ", os.environ | slurm)
    cluster = TrainerSettings(1, accelerator="cpu", strategy="ddp", num_nodes=2).cluster()
    assert (cluster.node_rank(), cluster.main_address) == (1, "node3")


def test_every_thread_of_a_job_flushes_denormals():
    job = ("train", *MICRO, "trainer.max_steps=1", *callback(Denormals))
    twincaps(*job, prepare=two_threads).succeeded()
    assert Path("denormals").read_text() == "0"
