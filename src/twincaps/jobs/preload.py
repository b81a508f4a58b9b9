"""Imported by the server that forks a job's processes, so that each starts ready to train."""

import signal

# Slurm and the terminal signal every process. The server has to outlive the ranks that it forked.
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR2):
    signal.signal(number, signal.SIG_IGN)

import torch._dynamo  # noqa: E402, F401 (every optimiser would import it)

from twincaps.startup import job_runner  # noqa: E402

job_runner()
