"""What training and evaluation both end with: metrics.json, the report, and a short table."""

import platform
from importlib.metadata import version
from pathlib import Path

import torch

from twincaps._version import __version__
from twincaps.formats.metrics import Findings
from twincaps.formats.run_folder import Config
from twincaps.jobs.loggers import Loggers
from twincaps.privacy import shown_overrides
from twincaps.reporting.report import write_run_report
from twincaps.reporting.runs import Run
from twincaps.reporting.summary import summary_text


def finish(
    findings: Findings, config: Config, folder: Path, device: torch.device, loggers: Loggers
) -> None:
    cpu = f"{platform.machine()} CPU, {torch.get_num_threads()} thread(s)"
    findings.about |= {
        "seed": config.get("seed"),
        "hardware": torch.cuda.get_device_name(device) if device.type == "cuda" else cpu,
        "overrides": shown_overrides(config["overrides"]),
        "versions": {
            "twincaps": __version__,
            "torch": str(torch.__version__),
            "lightning": version("lightning"),
        },
    }
    loggers.mark_unlogged()
    findings.save(folder)
    write_run_report(run := Run.load(folder))
    print(f"\n{summary_text(findings)}\n\nRun folder: {folder}")
    loggers.log_results(run)
