"""A pretrained image model from the Hugging Face hub or a folder, through `transformers`."""

import inspect
import json
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any, Self

import torch
from torch import Tensor, nn

from twincaps.errors import TwincapsError

IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}


class Backbone(nn.Module):
    """The embedding is the class token, the mean of the last maps or tokens, or timm's own.

    The model file fills in `architecture`, `mean` and `std`, and with them nothing is fetched.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        name: str = "facebook/dinov2-small",
        frozen: bool = False,
        height: int = 224,
        width: int = 224,
        architecture: Mapping[str, Any] | None = None,
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
    ) -> None:
        super().__init__()
        if not find_spec("transformers"):
            raise TwincapsError(
                'A backbone needs the extra `backbone`. In the checkout: pip install ".[backbone]"'
            )
        whole, colours = _rebuilt(architecture) if architecture else _fetched(name)
        mean, std = list(mean or colours["image_mean"]), list(std or colours["image_std"])
        described = json.loads(whole.config.to_json_string(use_diff=False))
        self.portable_arguments = {"architecture": described, "mean": mean, "std": std}
        self.network, self.frozen = getattr(whole, "vision_model", whole), frozen
        wanted = inspect.signature(self.network.forward).parameters
        if "pixel_values" not in wanted:
            raise TwincapsError(f"{name} is not an image model. Try facebook/dinov2-small.")
        self._is_timms = whole.config.model_type == "timm_wrapper"
        self._options = dict.fromkeys({"interpolate_pos_encoding"} & set(wanted), True)
        names = " ".join(dict(self.network.named_parameters()))
        self._has_class_token = "cls_token" in names or "class_embedding" in names
        for key, values in (("mean", mean), ("std", std)):
            self.register_buffer(key, torch.tensor(values).view(3, 1, 1), persistent=False)
        self._train_only_what_is_used(height, width)

    def forward(self, images: Tensor) -> Tensor:
        pixels = (images - self.mean) / self.std
        found = self.network(pixel_values=pixels, **self._options)
        if self._is_timms:  # each of its models knows its own pooling
            return found.pooler_output.flatten(1)
        last: Tensor = found.last_hidden_state
        if last.ndim == 4:
            return last.mean((2, 3))
        return last[:, 0] if self._has_class_token else last.mean(1)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.network.train(mode and not self.frozen)
        return self

    def _train_only_what_is_used(self, height: int, width: int) -> None:
        """DDP would wait for the gradient of a mask token or a pooler, which never comes."""
        self.eval().requires_grad_(not self.frozen)
        if self.frozen:
            return
        parameters = list(self.parameters())
        with torch.enable_grad():
            total = self(torch.zeros(1, 3, height, width)).sum()
            gradients = torch.autograd.grad(total, parameters, allow_unused=True)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.requires_grad_(gradient is not None)


def _fetched(name: str) -> tuple[Any, Mapping[str, Any]]:
    import transformers

    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        # timm saves this, and transformers then gives it a second time.
        (getattr(config, "model_args", None) or {}).pop("num_classes", None)
        model = transformers.AutoModel.from_pretrained(
            name, config=config, dtype=torch.float32, trust_remote_code=False
        )
    except (OSError, ValueError, ImportError) as error:
        raise TwincapsError(
            f"Cannot load the backbone {name}: {str(error).strip().splitlines()[0]} Set "
            "model.encoder.name to an image model on the hub, or to a folder that holds one."
        ) from error
    if own := getattr(model.config, "pretrained_cfg", None):  # timm's
        return model, {"image_mean": own["mean"], "image_std": own["std"]}
    try:
        return model, IMAGENET | transformers.ImageProcessingMixin.get_image_processor_dict(name)[0]
    except OSError:  # it has no preprocessor_config.json
        return model, IMAGENET


def _rebuilt(architecture: Mapping[str, Any]) -> tuple[Any, Mapping[str, Any]]:
    import transformers

    # An attention kernel can be named by a repository of code, which a model file may not do.
    plain = {k: v for k, v in architecture.items() if "implementation" not in k and k != "auto_map"}
    if ":" in plain.get("architecture", "") or "checkpoint_path" in (plain.get("model_args") or {}):
        raise ValueError("its timm model names another file")
    config = transformers.AutoConfig.for_model(**plain)
    return transformers.AutoModel.from_config(config, trust_remote_code=False), IMAGENET
