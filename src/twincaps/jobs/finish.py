"""What training and evaluation both end with: metrics.json, the report, and a short table."""

import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from twincaps import __version__
from twincaps.data.source import DataSource
from twincaps.errors import Stopped
from twincaps.evaluation.suite import Suite
from twincaps.formats.metrics import Findings
from twincaps.formats.run_folder import UNLOGGED, Config
from twincaps.models import Siamese
from twincaps.privacy import shown_overrides
from twincaps.progress import log
from twincaps.reporting.dashboard import Dashboard
from twincaps.reporting.report import write_run_report
from twincaps.reporting.runs import Run
from twincaps.reporting.summary import final_metrics, summary_text

if TYPE_CHECKING:
    from lightning.pytorch.loggers import Logger


def describe(
    config: Config, model: Siamese, source: DataSource, suite: Suite, device: torch.device
) -> dict[str, Any]:
    cpu = f"{platform.machine()} CPU, {torch.get_num_threads()} thread(s)"
    return {
        **suite.asked,
        "model": model.name,
        "data": config["data"]["name"],
        "seed": config.get("seed"),
        "parameters": model.parameter_count,
        "preparation": asdict(model.preparation),
        "train_seconds": None,
        "synthetic": source.synthetic,
        "hardware": torch.cuda.get_device_name(device) if device.type == "cuda" else cpu,
        "overrides": shown_overrides(config["overrides"]),
        **suite.digests,
        "fingerprints": {
            f"{d}/{s}": held_out.images.fingerprint for (d, s), held_out in suite.splits.items()
        },
        "versions": {
            "twincaps": __version__,
            "torch": str(torch.__version__),
            "lightning": version("lightning"),
        },
    }


def finish(
    findings: Findings, folder: Path, tracker: Dashboard | None, loggers: Sequence["Logger"]
) -> None:
    with logging_results(folder, tracker, loggers):
        findings.save(folder)
        write_run_report(Run.load(folder))
        print(f"\n{summary_text(findings)}\n\nRun folder: {folder}")


@contextmanager
def logging_results(
    folder: Path, tracker: Dashboard | None, loggers: Sequence["Logger"]
) -> Iterator[None]:
    """Around what finishes a run. If a logger then fails, a mark is left for a rerun to find."""
    if tracker or loggers:
        (folder / UNLOGGED).touch()
    yield
    run, failed = Run.load(folder), False
    works: list[Callable[[Run], None]] = [partial(_log_final, logger) for logger in loggers]
    for work in [tracker.log_run, *works] if tracker else works:
        try:
            work(run)
        except Stopped:
            raise
        except Exception as error:
            failed = True
            said = "A logger failed: %s\nThe results are safe in %s. %s"
            remedy = "To log them, resume the run, or run its sweep or evaluation again."
            log.warning(said, error, folder, remedy)
    if not failed:
        (folder / UNLOGGED).unlink(missing_ok=True)


def _log_final(logger: "Logger", run: Run) -> None:
    assert run.findings
    final = {k: v for k, v in final_metrics(run.findings).items() if k.startswith("final/")}
    logger.log_metrics(final, run.findings.about.get("steps", 0))
    logger.finalize("success")
