"""`twincaps evaluate`: score a model file."""

from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from twincaps.cli import hydra_app
from twincaps.errors import TwincapsError, UsageError
from twincaps.formats.output_record import Provenance, contents
from twincaps.formats.outputs import Outputs
from twincaps.formats.run_folder import (
    CONFIG,
    MODEL,
    RUN_FILES,
    Config,
    files_among,
    note_job,
    read_config,
    typed_keys,
)
from twincaps.formats.shipped import model_path
from twincaps.jobs.config_keys import check_effects
from twincaps.jobs.model_keys import with_file_settings
from twincaps.jobs.resolving import resolved
from twincaps.startup import loaded


def main() -> None:
    hydra_app.launch("evaluate", evaluate)


def evaluate(hydra_config: DictConfig) -> None:
    folder, config = hydra_app.output_folder(), resolved(hydra_config, hydra_app.overrides())
    if config["model_path"] is None:
        raise UsageError(
            "Name the model: model_path=outputs/RUN/model.safetensors, or model_path=pretrained."
        )
    if (folder / CONFIG).exists() and "model_path" not in read_config(folder):
        raise UsageError(f"{folder} holds a training run. Choose another hydra.run.dir.")
    config = with_file_settings(_with_defaults_from_run(config), "model_path", typed_keys(config))
    check_effects(config)
    model_file, data = model_path(str(config["model_path"])), config["data"]
    given = [model_file, Path(str(data.get("path") or folder))]
    pictures = contents([given[1], *given[1].rglob("*")] if data.get("path") else [])
    origin = Provenance(f"evaluate {data['name']}", given, contents([model_file]), pictures)
    remedy = "Choose another hydra.run.dir, or for a sweep another hydra.sweep.dir."
    outputs = Outputs(folder, given, remedy=remedy, is_own=hydra_app.in_sweep())
    outputs.check(files_among(RUN_FILES, folder), origin)

    loaded("twincaps.jobs.evaluation:evaluate")(config, folder)
    written = files_among(RUN_FILES, folder)
    outputs.record({name: (folder / name).read_bytes() for name in written}, origin)
    if hydra_app.in_sweep():
        note_job(Path(HydraConfig.get().sweep.dir), folder)


def _with_defaults_from_run(config: Config) -> Config:
    """The model's run, if it lies beside the file, gives what the user has not typed."""
    typed = typed_keys(config)
    try:
        run = read_config(Path(str(config["model_path"])).parent)
    except TwincapsError:
        return config
    for group in ("data", "evaluation"):
        if group not in typed:
            own = {key.split(".")[1] for key in typed if key.startswith(f"{group}.")}
            config[group] = run[group] | {key: config[group][key] for key in own}
    # With it, the models of one recipe share a row. Another file in that folder may be anything.
    is_the_runs_own = "model" in run and Path(str(config["model_path"])).name == MODEL
    return config | {"seed": run.get("seed")} | ({"training": run} if is_the_runs_own else {})
