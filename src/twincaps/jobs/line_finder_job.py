"""Train the line finder, and score it on the books that were held out."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from lightning import Callback
from lightning.pytorch.loggers import Logger

from twincaps import __version__
from twincaps.data.layouts.source import Layouts
from twincaps.files import write_whole
from twincaps.formats.line_finder_file import load_line_finder, save_line_finder
from twincaps.formats.metrics import FORMAT
from twincaps.formats.run_folder import METRICS, MODEL, Config
from twincaps.jobs import assembly, training_parts
from twincaps.jobs.assembly import factory, settings_of
from twincaps.keys import refuse_unknown_arguments
from twincaps.models.line_finder import LineFinder
from twincaps.training.fitting import fit
from twincaps.training.line_finding import LayoutDataModule, LineFinderModule
from twincaps.training.settings import TrainerSettings


def train_line_finder(
    folder: Path,
    config: Config,
    settings: TrainerSettings,
    loggers: Sequence[Logger],
    callbacks: Sequence[Callback],
    leads: bool,
) -> None:
    torch.manual_seed(config["seed"])
    model = _new_model(config)
    module = LineFinderModule(model, *training_parts.optimizer_and_scheduler(config))
    with settings_of("data"):
        source: Layouts = factory(config["data"], "data", ("name", "batches"))()
        refuse_unknown_arguments("data.batches", config["data"]["batches"], LayoutDataModule)
        data = LayoutDataModule(source, **config["data"]["batches"], seed=config["seed"])
    is_fine_tuning = config["init"] is not None
    # From nothing, the last weights are the best: the pixels' score is too noisy to choose by.
    fitted = fit(
        module, data, settings, folder, loggers, callbacks, not is_fine_tuning, is_fine_tuning
    )
    if not leads:
        return
    save_line_finder(model, folder / MODEL)
    about = {"model": model.name, "data": config["data"]["name"], "seed": config["seed"]}
    about |= {"parameters": model.parameter_count, "versions": {"twincaps": __version__}}
    content = {"format": FORMAT, **about, **asdict(fitted), "results": []}
    write_whole(folder / METRICS, json.dumps(content, indent=1) + "\n")
    print(f"Run folder: {folder}\nTo use it: {shlex.quote(f'--line-finder={folder / MODEL}')}")


def _new_model(config: Config) -> LineFinder:
    if config["init"] is not None:
        return load_line_finder(config["init"])
    model: LineFinder = assembly.instance(config["model"]["encoder"], "model.encoder")
    return model
