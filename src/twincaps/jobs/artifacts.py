"""`init` and `model_path` may name a model that a run logged to W&B."""

from functools import cache

from twincaps.errors import TwincapsError
from twincaps.formats.run_folder import MODEL, Config

SCHEME = "wandb://"


def with_artifacts_fetched(config: Config) -> Config:
    """Each becomes the path of its file, so that a resumed run needs neither W&B nor an alias."""
    named = [key for key in ("init", "model_path") if str(config.get(key)).startswith(SCHEME)]
    return config | {key: _fetched(config[key].removeprefix(SCHEME)) for key in named}


@cache
def _fetched(name: str) -> str:
    import wandb
    from filelock import FileLock

    from twincaps.data.locations import data_folder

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
