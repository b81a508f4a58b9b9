"""What training and evaluation both end with: metrics.json, the report, and a short table."""

import platform
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from twincaps import __version__
from twincaps.data.source import DataSource
from twincaps.evaluation.suite import Suite
from twincaps.formats.metrics import Findings
from twincaps.formats.run_folder import Config
from twincaps.models import Siamese
from twincaps.privacy import shown_overrides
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
    findings.save(folder)
    run = Run.load(folder)
    write_run_report(run)
    if tracker:
        tracker.log_run(run)
    for logger in loggers:
        final = {k: v for k, v in final_metrics(findings).items() if k.startswith("final/")}
        logger.log_metrics(final, findings.about.get("steps", 0))
        logger.finalize("success")
    print(f"\n{summary_text(findings)}\n\nRun folder: {folder}")
