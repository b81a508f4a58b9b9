"""`init` and `model_path` name a file, which supplies the architecture. It may lie in W&B."""

from collections.abc import Collection
from functools import cache
from pathlib import Path

from twincaps.errors import TwincapsError, UsageError
from twincaps.formats.header import stored_architecture
from twincaps.formats.run_folder import MODEL, Config, flattened, has_twin
from twincaps.formats.shipped import PACKAGE, SHIPPED, model_path
from twincaps.privacy import without_folders

ARCHITECTURE = ("encoder", "head", "height", "width", "default_loss", "initial_weights")
FROM_THE_FILE = (*(f"model.{key}" for key in ARCHITECTURE), "data.preparation")


SCHEME = "wandb://"


def start_file(config: Config, key: str) -> Path:
    """A task may ship a `pretrained` of its own, whose path is from the package's folder."""
    own = config.get("task", {}).get("pretrained")
    return PACKAGE / own if own and config[key] == SHIPPED else model_path(str(config[key]))


def file_settings(config: Config, key: str) -> Config:
    """As a config has them. Nothing, if the file cannot be used: loading it will say why."""
    if config.get(key) is None:
        return {}
    held = stored_architecture(start_file(config, key))
    if "model" in config and not has_twin(config):  # the file describes the encoder alone
        encoder = {name: value for name, value in held.items() if name != "format"}
        target = {"_target_": config["model"].get("encoder", {}).get("_target_")}
        return {"model": {"encoder": target | encoder}} if held and "head" not in held else {}
    try:
        frame = held["preparation"]
        return {
            "model": {name: held[name] for name in ("name", "encoder", "head", "default_loss")}
            | {"height": frame["height"], "width": frame["width"]},
            "data": {"preparation": frame["kind"], "preparation_version": frame["version"]},
        }
    except (LookupError, TypeError):
        return {}


def with_file_settings(config: Config, key: str, chosen: Collection[str]) -> Config:
    """The config as it will run. A `chosen` key that the file overrules is refused."""
    if not (supplied := file_settings(config, key)):
        return config
    held, wanted = flattened(supplied), flattened(config)
    overruled = (name for name in wanted if name in chosen and name.startswith(FROM_THE_FILE))
    for name in sorted(overruled, key=lambda name: ("_target_" not in name, "data." in name)):
        if without_folders(held.get(name)) != without_folders(wanted[name]):
            has = f"supplies the architecture, and has no {name}"
            if name.startswith("data."):
                has = f"was trained with the {name[5:].replace('_', ' ')} `{held[name]}`"
            elif name in held:
                has = f"supplies the architecture, and has {name}={held[name]}"
            raise UsageError(
                f"{key}={config[key]} {has}. So {name}={wanted[name]} would have no effect. Leave "
                "out the model, experiment or key that asks for that, or train a new model."
            )
    if "model.name" in chosen:
        supplied["model"].pop("name", None)
    return config | {
        group: config[group] | own for group, own in supplied.items() if group in config
    }


def with_artifacts_fetched(config: Config) -> Config:
    """Each becomes the path of its file, so that a resumed run needs neither W&B nor an alias."""
    named = [key for key in ("init", "model_path") if str(config.get(key)).startswith(SCHEME)]
    return config | {key: _fetched(config[key].removeprefix(SCHEME)) for key in named}


@cache
def _fetched(name: str) -> str:
    import wandb
    from filelock import FileLock

    from twincaps.data.sources.downloads import data_folder

    try:
        artifact = wandb.Api().artifact(name if ":" in name else f"{name}:latest", type="model")
        (folder := data_folder() / "wandb" / artifact.digest).mkdir(parents=True, exist_ok=True)
        # Reports know a model by its file's name.
        path = folder / f"{artifact.name.partition(':')[0]}-{artifact.version}.safetensors"
        with FileLock(folder / ".lock"):
            if not path.exists():
                artifact.get_entry(MODEL).download(str(folder), skip_cache=True)
                (folder / MODEL).rename(path)
    except (wandb.errors.Error, ValueError, KeyError) as error:
        raise TwincapsError(
            f"Cannot get the model {name} from W&B: {error}\nName it as "
            f"{SCHEME}ENTITY/PROJECT/MODEL:VERSION, and log in with `wandb login`."
        ) from error
    return str(path.absolute())
