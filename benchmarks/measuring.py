"""Time each side of a comparison in a process of its own, so that its peak memory is its own."""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context

import torch

from twincaps.models.devices import has_fast_bfloat16, pick_device

DEVICE = pick_device()
ON_GPU = DEVICE.type == "cuda"
# A rehearsal runs every line at the least size. Its figures mean nothing.
REHEARSAL = bool(os.environ.get("REHEARSAL"))


@dataclass(frozen=True)
class Comparison:
    """Each side returns its seconds. Ratios are to the first side."""

    title: str
    sides: dict[str, Callable[[], float]]


def compare(comparison: Comparison) -> None:
    print(f"\n{comparison.title}", flush=True)
    first = None
    for name, side in comparison.sides.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds, megabytes = process.submit(_with_peak_memory, side).result()
        first = first or seconds
        print(f"  {name:36}{seconds:10.4g} s{seconds / first:9.2f}×{megabytes:8.0f} MB", flush=True)


def now() -> float:
    if ON_GPU:
        torch.cuda.synchronize()
    return time.perf_counter()


def median_seconds(work: Callable[[], object], repeats: int = 5, calls: int = 1) -> float:
    """Of one call. The first round is a warm-up."""
    times = []
    for _ in range(2 if REHEARSAL else 1 + repeats):
        start = now()
        for _ in range(calls):
            work()
        times.append((now() - start) / calls)
    return statistics.median(times[1:])


def python(*arguments: object, **environment: str) -> None:
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)


def mixed_precision() -> torch.autocast:
    """What trainer.precision=auto picks."""
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=has_fast_bfloat16(DEVICE))


def _with_peak_memory(side: Callable[[], float]) -> tuple[float, float]:
    """On a GPU, what torch allocated there. Otherwise the whole process's resident memory."""
    seconds = side()
    if ON_GPU and (peak := torch.cuda.max_memory_allocated()):
        return seconds, peak / 2**20
    whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = max(resource.getrusage(who).ru_maxrss for who in whose)
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)
