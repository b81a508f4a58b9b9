"""Train the line finder or the line reader, and score it on what was held out."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from lightning import Callback
from lightning.pytorch.loggers import Logger

from twincaps import __version__
from twincaps.books.layout.network import LineFinder
from twincaps.books.layout.training import LayoutDataModule, LineFinderModule
from twincaps.books.learning.pretraining import LineReaderModule, WritingDataModule
from twincaps.books.network import load_network, save_network
from twincaps.books.reading.network import LineReader
from twincaps.files import write_whole
from twincaps.formats.metrics import FORMAT
from twincaps.formats.run_folder import METRICS, MODEL, Config
from twincaps.jobs import assembly, training_parts
from twincaps.jobs.assembly import factory, settings_of
from twincaps.jobs.finish import logging_results
from twincaps.keys import refuse_unknown_arguments
from twincaps.reporting.dashboard import Dashboard
from twincaps.training.fitting import fit
from twincaps.training.settings import TrainerSettings

KINDS: dict[str, tuple[Any, Any, Any]] = {
    LineFinder.name: (LineFinder, LineFinderModule, LayoutDataModule),
    LineReader.name: (LineReader, LineReaderModule, WritingDataModule),
}


def train_page_network(
    folder: Path,
    config: Config,
    settings: TrainerSettings,
    tracker: Dashboard | None,
    loggers: Sequence[Logger],
    callbacks: Sequence[Callback],
    leads: bool,
) -> None:
    torch.manual_seed(config["seed"])
    kind, module_kind, data_kind = KINDS[config["model"]["name"]]
    if is_fine_tuning := config["init"] is not None:
        model = load_network(kind, config["init"])
    else:
        model = assembly.instance(config["model"]["encoder"], "model.encoder")
    module = module_kind(model, *training_parts.optimizer_and_scheduler(config))
    with settings_of("data"):
        source = factory(config["data"], "data", ("name", "batches"))()
        refuse_unknown_arguments("data.batches", config["data"]["batches"], data_kind)
        data = data_kind(source, **config["data"]["batches"], seed=config["seed"])
    every = [tracker.lightning_logger(), *loggers] if tracker else loggers
    # From nothing, the last weights are the best: the score is too noisy to choose by.
    fitted = fit(
        module, data, settings, folder, every, callbacks, not is_fine_tuning, is_fine_tuning
    )
    if not leads:
        return
    save_network(model, folder / MODEL)
    about = {"model": model.name, "data": config["data"]["name"], "seed": config["seed"]}
    about |= {"parameters": model.parameter_count, "versions": {"twincaps": __version__}}
    content = {"format": FORMAT, **about, **asdict(fitted), "results": []}
    option = f"--{model.name.replace('_', '-')}={folder / MODEL}"
    with logging_results(folder, tracker, loggers):
        write_whole(folder / METRICS, json.dumps(content, indent=1) + "\n")
        print(f"Run folder: {folder}\nTo use it: {shlex.quote(option)}")
