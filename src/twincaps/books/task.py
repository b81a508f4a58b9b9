"""The task that trains the line finder or the line reader."""

import re
import shlex
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar

from twincaps.books.network import load_network, save_network
from twincaps.formats.run_folder import MODEL, TWIN_TASK, Config
from twincaps.jobs.instantiate import instantiate
from twincaps.jobs.task import Task

# The module and the DataModule of each, for a run of 0.2, which named neither.
OF_RELEASE_2 = {
    "line_finder": ("LineFinderModule", "LayoutDataModule"),
    "line_reader": ("LineReaderModule", "WritingDataModule"),
}
MOVED = r"twincaps\.\w+\.(LineFinder|LineReader|Layouts|Alphabets)"


class NetworkTask(Task):
    parts: ClassVar = Task.parts | {
        "model": ("model.encoder", "model.steps", "init", "fine_tuning")
    }

    @cached_property
    def model(self) -> Any:
        settings = self.config["model"]["encoder"]
        if self.is_fine_tuning:
            return load_network(resolve_name(settings["_target_"]), self.config["init"])
        return instantiate(settings, "model.encoder")

    @property
    def keeps_last(self) -> bool:
        """From nothing, the last weights are the best: the score is too noisy to choose by."""
        return not self.is_fine_tuning

    @property
    def follow_up(self) -> str:
        option = f"--{self.model.name.replace('_', '-')}={self.folder / MODEL}"
        return f"To use it: {shlex.quote(option)}"

    def save(self, path: Path) -> None:
        save_network(self.model, path)


def migrated(config: Config) -> Config:
    """The config of a run of 0.2, with its task and with today's names for its classes."""
    for part in (config["model"]["encoder"], config["data"]):
        part["_target_"] = re.sub(MOVED, r"twincaps.books.\1", part["_target_"])
    module, data = (
        {"_target_": f"twincaps.books.{x}"} for x in OF_RELEASE_2[config["model"]["name"]]
    )
    task = {
        "_target_": f"{__name__}.NetworkTask",
        "module": module,
        "datamodule": data | config["data"]["batches"],
    }
    task["pretrained"] = f"books/weights/{config['model']['name']}.safetensors"
    return config | {"task": TWIN_TASK | task}
