"""Hand out GPUs to jobs that run side by side. No Hydra launcher does."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout


def visible_gpus() -> list[str]:
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name.strip() for name in named.split(",") if name.strip() not in ("", "-1")]
    import torch

    return [str(number) for number in range(torch.cuda.device_count())]


@contextmanager
def gpu_slot(folder: Path, gpus: list[str], jobs_per_gpu: int) -> Iterator[dict[str, str]]:
    """Wait for a free slot, and yield the environment that confines a job to its GPU."""
    folder.mkdir(exist_ok=True)
    while True:
        # Every GPU gets a first job before any gets a second.
        for slot in range(jobs_per_gpu):
            for place, gpu in enumerate(gpus):
                lock = FileLock(folder / f"{socket.gethostname()}-{place}-{slot}.lock")
                with suppress(Timeout):
                    lock.acquire(blocking=False)
                if lock.is_locked:
                    try:
                        yield {"CUDA_VISIBLE_DEVICES": gpu}
                    finally:
                        lock.release()
                    return
        time.sleep(0.2)
