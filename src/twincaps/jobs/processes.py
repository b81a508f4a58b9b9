"""Start a job's processes on this node, one for each device, and watch over them.

Lightning would start further ranks by running the same command again, and under Hydra each of
them would run the whole sweep.
"""

import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.process import BaseProcess
from pathlib import Path

from twincaps.console import command
from twincaps.errors import Stopped, StoppedAlone, TwincapsError
from twincaps.formats.run_folder import FAILURE, Config
from twincaps.jobs.failures import first_to_report, forget_earlier_failure
from twincaps.jobs.stopping import SIGNALS, noting_signals
from twincaps.startup import job_runner

SECONDS_TO_FOLLOW = 10  # once a rank has failed, for the others to end by themselves
SECONDS_TO_RESEND = 5  # a process that is still starting can miss a signal


class JobFailed(TwincapsError):
    """A rank has already printed why."""


def run_ranks(
    folder: Path,
    config: Config,
    environment: Mapping[str, str] | None = None,
    stop_requested: Callable[[], int] = lambda: 0,
) -> None:
    """Pass on the first signal that this process gets, or that `stop_requested` returns."""
    forget_earlier_failure(folder, config["trainer"]["num_nodes"])
    with noting_signals(*SIGNALS) as received:
        ranks = [
            _started(folder, {**(environment or {}), **own})
            for own in _rank_environments(config["trainer"])
        ]
        try:
            sent = _watch(ranks, folder, lambda: received[0] if received else stop_requested())
        finally:
            for rank in ranks:
                rank.kill()  # it was left waiting for the others
                rank.join()
    codes = [rank.exitcode or 0 for rank in ranks]
    # A terminal's Ctrl-C comes by way of this process. W&B's Stop does not.
    if codes[0] - 128 == signal.SIGINT and not (sent or received or stop_requested()):
        raise StoppedAlone(signal.SIGINT)
    if sent or codes[0] - 128 in SIGNALS:
        raise Stopped(sent or codes[0] - 128)
    if any(codes):
        failure = JobFailed(f"The job failed. {folder / FAILURE} says why.")
        failure.exit_code = 2 if 2 in codes else 1
        raise failure


def _started(folder: Path, environment: Mapping[str, str]) -> BaseProcess:
    """With no GPU, the process is forked from one that has imported everything already."""
    may_fork = sys.platform == "linux" and not visible_gpus()  # CUDA does not survive a fork
    # joblib's workers set a start method that a new process would not know.
    multiprocessing.set_start_method("forkserver" if may_fork else "spawn", force=True)
    multiprocessing.set_forkserver_preload(["twincaps.jobs.preload"])
    process = multiprocessing.Process(target=_train, args=(folder, {**os.environ, **environment}))
    process.start()
    return process


def _rank_environments(trainer: Config) -> list[dict[str, str]]:
    """Settings that cannot work get one process, which explains them."""
    count = trainer["devices"]
    if count == "auto" and trainer["accelerator"] != "cpu":
        count = len(visible_gpus())
    if type(count) is not int or count < 1 or trainer["strategy"] == "single":
        count = 1
    if trainer["num_nodes"] != 1:
        return [{"LOCAL_RANK": str(rank)} for rank in range(count)]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "NODE_RANK": "0"}
    return [meeting | {"LOCAL_RANK": str(rank)} for rank in range(count)]


def _watch(ranks: Sequence[BaseProcess], folder: Path, stop_requested: Callable[[], int]) -> int:
    """Wait until the ranks have ended, or are not worth waiting for. Return the signal sent."""
    sent, next_sending, deadline = 0, 0.0, float("inf")
    while time.monotonic() < deadline:
        codes = [rank.exitcode for rank in ranks]
        for place, code in enumerate(codes):
            if code and not sent and code - 128 not in SIGNALS:
                how = f"was killed by signal {-code}" if code < 0 else f"ended with code {code}"
                reason = f"Process {place} on {socket.gethostname()} {how}."
                if first_to_report(folder, reason):
                    print(reason, file=sys.stderr)
        if codes[0] or None not in codes:
            break
        # The file is how a failure on one node reaches the others.
        if any(codes) or (folder / FAILURE).exists():
            deadline = min(deadline, time.monotonic() + SECONDS_TO_FOLLOW)
        is_due = codes[0] is None and time.monotonic() >= next_sending
        if is_due and (sent := sent or stop_requested()) and ranks[0].pid:
            os.kill(ranks[0].pid, sent)  # the ranks agree on it among themselves
            next_sending = time.monotonic() + SECONDS_TO_RESEND
        time.sleep(0.05)
    return sent


def _train(folder: Path, environment: Mapping[str, str]) -> None:
    os.environ.clear()
    os.environ.update(environment)
    if sys.platform != "win32":
        os.setsid()  # so that a Ctrl-C arrives once, through the parent
        signal.signal(signal.SIGUSR2, signal.SIG_IGN)  # Slurm's warning is for the parent too
    with command():
        threading.Thread(target=_stop_when_orphaned, daemon=True).start()
        job_runner()(folder)


def _stop_when_orphaned() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def visible_gpus() -> list[str]:
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name.strip() for name in named.split(",") if name.strip() not in ("", "-1")]
    import torch

    return [str(number) for number in range(torch.cuda.device_count())]
