"""`twincaps report` and `dashboard`."""

from argparse import Namespace
from datetime import datetime
from pathlib import Path

from twincaps.errors import TwincapsError, UsageError
from twincaps.formats.outputs import Outputs
from twincaps.formats.run_folder import METRICS, SWEEP_JOBS
from twincaps.jobs.aggregate import gather


def report(arguments: Namespace) -> None:
    first, *others = arguments.folders
    is_one_sweep = not others and first.is_dir() and not (first / METRICS).exists()
    new = Path(f"outputs/report-{datetime.now():%Y%m%d-%H%M%S-%f}")
    out = arguments.out or (first if is_one_sweep else new)
    if (out / METRICS).exists():
        raise UsageError(
            f"{out} is a run's folder, with a report of its own. Choose another --out."
        )
    is_its_own = is_one_sweep and (out / SWEEP_JOBS).exists() and out.samefile(first)
    outputs = Outputs(out, arguments.folders, arguments.overwrite, is_own=is_its_own)
    series, _ = gather(arguments.folders, outputs, arguments.baseline)
    for run in (run for one in series for run in one.runs):
        if run.problem.startswith(("failed", "unreadable")):
            raise TwincapsError(f"{run.folder} {run.problem}")


def dashboard(arguments: Namespace) -> None:
    from twincaps.reporting.dashboard import save_view  # which waits for W&B

    print(save_view(arguments.project, arguments.entity))
