"""One file is the model: weights, architecture, preparation, calibration and any references."""

import math
import threading
from dataclasses import asdict
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from twincaps.errors import TwincapsError, UsageError
from twincaps.files import PathLike, write_whole
from twincaps.formats.shipped import model_path
from twincaps.formats.tensors import read_checked, stored_weights, with_checksum
from twincaps.models.adaptation import PREFIX as ADAPTED
from twincaps.models.adaptation import Adaptation
from twincaps.models.calibration import Calibration
from twincaps.models.outside_parts import attachments, portable_blueprints, unpacked
from twincaps.models.references import PREFIX, References
from twincaps.models.siamese import Pooling, Siamese

FORMAT, PLAIN_FORMAT = 3, 2  # a file with no adaptation still opens in earlier releases
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RuntimeError)


class Contents(NamedTuple):
    model: Siamese
    references: References | None
    adaptation: Adaptation | None


def save_model(
    model: Siamese, path: PathLike, references: References | None = None, half: bool = False
) -> None:
    write_whole(path, model_file(model, references, half=half))


def model_file(
    model: Siamese,
    references: References | None = None,
    adaptation: Adaptation | None = None,
    half: bool = False,
) -> bytes:
    description, tensors = stored_model(model, references, half)
    if references and adaptation:
        description["adaptation"], own = adaptation.stored()
        description["format"], tensors = FORMAT, tensors | own
    return with_checksum(tensors, "twincaps", description)


def stored_model(
    model: Siamese, references: References | None, half: bool = False
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    description: dict[str, Any] = {
        "format": PLAIN_FORMAT,
        **model.architecture,
        **portable_blueprints(model),
        "classes": model.classes,
        "pooling": model.pooling,
        "calibration": asdict(model.calibration),
    }
    tensors = stored_weights(model, half)
    if references:
        description["references"], own = references.stored()
        tensors |= own
    return description, tensors | attachments(model)


def load_model(path: PathLike | None = None, trust: bool = False) -> Siamese:
    """The model in a file, on the CPU and ready to predict. With no path, the pretrained one."""
    return load_contents(path, trust).model


def load_contents(path: PathLike | None, trust: bool) -> Contents:
    path = model_path(path)
    if not path.is_file():
        raise TwincapsError(
            f"There is no model file {path}. Give a run's model.safetensors, `pretrained` "
            "or `deepcaps2`."
        )
    try:
        return restored_model(*read_checked(path, "twincaps", FORMAT), trust)
    except (SafetensorError, OSError, UsageError, *MALFORMED) as error:
        raise TwincapsError(
            f"{path} is damaged, or is not a twincaps model file "
            f"({type(error).__name__}: {str(error)[:200]}). Copy it again, or make it anew."
        ) from error


def restored_model(
    description: dict[str, Any], tensors: dict[str, Tensor], trust: bool
) -> Contents:
    own, learnt = (
        {name: tensors.pop(name) for name in list(tensors) if name.startswith(prefix)}
        for prefix in (PREFIX, ADAPTED)
    )
    model = _model(description, tensors, trust)
    return Contents(
        model,
        References.from_stored(description["references"], own, model) if own else None,
        Adaptation.from_stored(description["adaptation"], learnt, model) if learnt else None,
    )


def _model(description: dict[str, Any], weights: dict[str, Tensor], trust: bool) -> Siamese:
    size = math.inf if trust else sum(weight.numel() for weight in weights.values())
    # Building draws initial weights, which must not disturb the caller's random numbers.
    with (
        unpacked(description, weights, trust) as architecture,
        torch.random.fork_rng(devices=[]),
        _no_more_parameters_than(size),
    ):
        try:
            model = Siamese.from_architecture(architecture, trust)
        except FileNotFoundError as error:
            raise TwincapsError(
                f"The model's own code reads {error.filename}, which is gone. Put it back, then "
                "load and save the model: the new file holds each file that its arguments name."
            ) from error
    model.blueprints = {part: description[part] for part in model.blueprints}
    model.load_state_dict(weights)
    model.calibration = Calibration(**description["calibration"])
    model.classes = [str(name) for name in description["classes"]]
    model.pooling = Pooling(description.get("pooling", Pooling.MEAN))
    return model.eval()


def _no_more_parameters_than(size: float) -> RemovableHandle:
    """One damaged number in the metadata could ask for more memory than the machine has."""
    thread = threading.get_ident()

    def count(module: nn.Module, name: str, parameter: nn.Parameter) -> None:
        nonlocal size
        if threading.get_ident() == thread and (size := size - parameter.numel()) < 0:
            raise ValueError("its weights do not match its architecture")

    return nn.modules.module.register_module_parameter_registration_hook(count)
