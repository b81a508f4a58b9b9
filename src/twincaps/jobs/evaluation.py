"""The job of `twincaps evaluate`, which needs no Lightning."""

from pathlib import Path

from twincaps.data import DataSource
from twincaps.evaluation.settings import EvaluationSettings
from twincaps.evaluation.suite import Suite
from twincaps.formats.metrics import Findings
from twincaps.formats.run_folder import METRICS, Config, typed_keys, write_config
from twincaps.formats.split import refuse_trained, restore_split, warn_if_lost
from twincaps.jobs.code_digest import source_digests
from twincaps.jobs.finish import finish
from twincaps.jobs.instantiate import factory, filled, function_or_object, settings_of
from twincaps.jobs.loggers import opened_loggers
from twincaps.keys import Limits
from twincaps.models import Siamese, load_model
from twincaps.models.devices import pick_device

NOT_FOR_THE_SOURCE = (
    "name",
    "preparation",
    "preparation_version",
    "augmentation",
    "steps",
    "batches",
)
OF_THE_TRAINING = ("images_seen", "loss", "augmentation")


def evaluate(config: Config, folder: Path) -> None:
    device = pick_device(config.pop("trainer")["accelerator"])
    path = str(config["model_path"])
    model, source = load_model(path, config["trust"]).to(device), data_source(config)
    with opened_loggers(config, folder, model.name) as loggers:
        restore_split(source, run := Path(path).parent)
        warn_if_lost(source, run, model.preparation)
        suite = new_suite(config, source, model)
        refuse_trained(suite.final.images, run)
        suite.calibrate_if_needed(model)
        findings = suite.run(model)
        findings.about |= {"train_seconds": None, "sources": source_digests(config)}
        if "training" in config and (run / METRICS).exists():
            trained = Findings.load(run).about
            findings.about |= {key: trained[key] for key in OF_THE_TRAINING if key in trained}
        write_config(folder, config)
        finish(findings, config, folder, device, loggers)


def data_source(config: Config) -> DataSource:
    with settings_of("data"):
        source: DataSource = factory(config["data"], "data", NOT_FOR_THE_SOURCE)()
    return source


def new_suite(config: Config, source: DataSource, model: Siamese) -> Suite:
    given = dict(config["evaluation"])
    if isinstance(given.get("classifiers"), list):
        given["classifiers"] = list(map(_classifier, given["classifiers"]))
    settings = filled(EvaluationSettings, given, "evaluation")
    limits = Limits(typed_keys(config))
    return Suite(config["data"]["name"], source, model.preparation, settings, limits)


def _classifier(given: object) -> object:
    """A dotted name is short for a `_target_` with no arguments."""
    settings = {"_target_": given} if isinstance(given, str) and "." in given else given
    if not isinstance(settings, dict):
        return given
    arguments = {key: value for key, value in settings.items() if key != "name"}
    # A built-in one has the name of its module, and the colon asks for the function.
    if (target := str(arguments.get("_target_"))).startswith("twincaps.classifiers."):
        arguments["_target_"] = ":".join(target.rsplit(".", 1))
    made = function_or_object(arguments, "evaluation.classifiers")
    if "name" in settings:
        made.__name__ = str(settings["name"])
    return made
