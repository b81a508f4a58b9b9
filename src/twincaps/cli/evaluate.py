"""`twincaps evaluate`: score a model file."""

from pathlib import Path

from omegaconf import DictConfig

from twincaps.cli import hydra_app
from twincaps.errors import TwincapsError, UsageError
from twincaps.formats.output_record import Source, contents
from twincaps.formats.outputs import Outputs
from twincaps.formats.run_folder import (
    CONFIG,
    METRICS,
    MODEL,
    RUN_FILES,
    Config,
    files_among,
    read_config,
    typed_keys,
    write_config,
)
from twincaps.formats.shipped import model_path
from twincaps.jobs.config_keys import check_effects
from twincaps.jobs.model_keys import with_file_settings
from twincaps.jobs.resolving import resolved
from twincaps.jobs.sources import source_digests

OF_THE_TRAINING = ("images_seen", "loss", "augmentation")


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
    check_effects(config, ())
    model_file, data = model_path(str(config["model_path"])), config["data"]
    given = [model_file, Path(str(data.get("path") or folder))]
    pictures = contents([given[1], *given[1].rglob("*")] if data.get("path") else [])
    origin = Source(f"evaluate {data['name']}", given, contents([model_file]), pictures)
    remedy = "Choose another hydra.run.dir, or for a sweep another hydra.sweep.dir."
    outputs = Outputs(folder, given, remedy=remedy, is_own=hydra_app.in_sweep())
    outputs.check(files_among(RUN_FILES, folder), origin)

    from twincaps.formats.metrics import Findings
    from twincaps.jobs import assembly, kept_split
    from twincaps.jobs.finish import describe, finish
    from twincaps.jobs.loggers import other_loggers, tracking
    from twincaps.models.devices import pick_device
    from twincaps.models.model_file import load_model

    accelerator = config.pop("trainer")["accelerator"]
    device = pick_device(accelerator)
    model, source = load_model(model_file, config["trust"]), assembly.data_source(config)
    loggers, run = other_loggers(config, folder), Path(str(config["model_path"])).parent
    with tracking(config, folder, model.name) as tracker:
        kept_split.restore(source, run)
        kept_split.warn_if_lost(source, run, model.preparation)
        suite = assembly.suite(config, source, model)
        if not model.calibration.references:  # saved from plain Python
            suite.validation.calibrate(model.to(device))
        findings = suite.run(model.to(device))
        findings.about = describe(config, model, source, suite, device)
        findings.about["sources"] = source_digests(config)
        if "training" in config and (run / METRICS).exists():
            trained = Findings.load(run).about
            findings.about |= {key: trained[key] for key in OF_THE_TRAINING if key in trained}
        write_config(folder, config)
        finish(findings, folder, tracker, loggers)
    written = files_among(RUN_FILES, folder)
    outputs.record({name: (folder / name).read_bytes() for name in written}, origin)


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
