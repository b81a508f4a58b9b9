"""An encoder or a head from outside twincaps goes into the model file with all that it needs."""

import io
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor

from twincaps.errors import TwincapsError
from twincaps.models.blueprint import BUILT_IN, INSTANCE, check_trust
from twincaps.models.siamese import Siamese
from twincaps.privacy import file_name, without_folders

PREFIX = "files."


def portable_blueprints(model: Siamese) -> dict[str, dict[str, Any]]:
    """What comes with the model file needs no path: an attached file, or a backbone's folder."""
    return {
        part: {
            key: file_name(value)
            if key in model.files[part]
            else without_folders(value)
            if blueprint["_target_"] in BUILT_IN
            else value
            for key, value in blueprint.items()
        }
        for part, blueprint in model.blueprints.items()
    }


def attachments(model: Siamese) -> dict[str, Tensor]:
    """Each file that a part's arguments name, and each part that was given as a module, pickled."""
    found: dict[str, bytes] = {}
    for part, blueprint in model.blueprints.items():
        own = {INSTANCE: _pickled(model, part)} if INSTANCE in blueprint else model.files[part]
        found |= {f"{PREFIX}{part}.{key}": content for key, content in own.items()}
    return {key: torch.from_numpy(np.frombuffer(c, np.uint8).copy()) for key, c in found.items()}


@contextmanager
def unpacked(
    description: dict[str, Any], tensors: dict[str, Tensor], trust: bool
) -> Iterator[dict[str, Any]]:
    """Take the attachments out of `tensors`, and yield an architecture that uses them."""
    architecture = dict(description)
    with TemporaryDirectory() as scratch:
        for number, key in enumerate([key for key in tensors if key.startswith(PREFIX)]):
            part, argument = key.removeprefix(PREFIX).split(".", 1)
            target, content = description[part]["_target_"], tensors.pop(key).numpy().tobytes()
            check_trust(target, trust)
            if argument == INSTANCE:
                architecture[part] = _unpickled(content, target)
                continue
            path = Path(scratch, f"{number}-{file_name(description[part][argument])}")
            path.write_bytes(content)
            architecture[part] = architecture[part] | {argument: str(path)}
        yield architecture


def _pickled(model: Siamese, part: str) -> bytes:
    content = io.BytesIO()
    try:
        torch.save(getattr(model, part), content)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise TwincapsError(
            f"Cannot save the {part}: {error}. Define its class at the top level of a module."
        ) from error
    return content.getvalue()


def _unpickled(content: bytes, target: str) -> object:
    try:
        return torch.load(io.BytesIO(content), map_location="cpu", weights_only=False)
    except (ImportError, AttributeError, pickle.UnpicklingError) as error:
        raise TwincapsError(
            f"Cannot rebuild {target}: {error}. Install its package, or add its folder to "
            "PYTHONPATH."
        ) from error
