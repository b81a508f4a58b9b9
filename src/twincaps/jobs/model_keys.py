"""`init` and `model_path` name a file, which supplies the architecture and the preparation."""

from collections.abc import Collection

from twincaps.books.network import network_path
from twincaps.errors import UsageError
from twincaps.formats.header import stored_architecture
from twincaps.formats.run_folder import Config, flattened, is_for_pages
from twincaps.formats.shipped import model_path
from twincaps.privacy import without_folders

ARCHITECTURE = ("encoder", "head", "height", "width", "default_loss", "initial_weights")
FROM_THE_FILE = (*(f"model.{key}" for key in ARCHITECTURE), "data.preparation")


def file_settings(config: Config, key: str) -> Config:
    """As a config has them. Nothing, if the file cannot be used: loading it will say why."""
    if config.get(key) is None:
        return {}
    if is_for_pages(config):
        held = stored_architecture(network_path(config["model"]["name"], str(config[key])))
        encoder = {name: value for name, value in held.items() if name != "format"}
        is_apt = held and "preparation" not in held
        target = {"_target_": config["model"]["encoder"].get("_target_")}
        return {"model": {"encoder": target | encoder}} if is_apt else {}
    held = stored_architecture(model_path(str(config[key])))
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
