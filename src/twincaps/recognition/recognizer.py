"""Recognise symbols from one picture each."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from twincaps.errors import ImageError
from twincaps.files import PathLike, expanded, write_whole
from twincaps.images.decoding import ImageInput
from twincaps.images.listing import image_files, is_folder
from twincaps.images.preparation import Pixels
from twincaps.models.calibration import DEFAULT_FALSE_ACCEPT
from twincaps.models.devices import pick_device
from twincaps.models.model_file import load_contents
from twincaps.models.siamese import EMBEDDING_BATCH, Siamese
from twincaps.recognition.enrolling import read_folder, read_font, read_references
from twincaps.recognition.explaining import Explanation, explained
from twincaps.recognition.index import Index, Match, Prediction

__all__ = ["Explanation", "Match", "Prediction", "Recognizer"]

Images = ImageInput | Iterable[ImageInput]


class Recognizer:
    """A model and its references. Threads may share it.

    Images may be paths, open files, PIL images, arrays or tensors, one or many.
    """

    def __init__(self, model: Siamese) -> None:
        self._model, self._index = model, Index(model)

    @classmethod
    def load(
        cls, path: PathLike | None = None, device: str | None = None, trust: bool = False
    ) -> "Recognizer":
        """The pretrained model, a run's model.safetensors, or a file from `save`."""
        model, references, adaptation = load_contents(path, trust)
        recognizer = cls(model.to(pick_device(device)))
        recognizer._index = Index(model, references, adaptation)
        return recognizer

    def save(self, path: PathLike) -> None:
        """The model, its references and what it has learnt, in one file."""
        write_whole(path, self._index.stored())

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(self._index.references.labels))

    def add(self, label: str, images: Images) -> None:
        """Add references to a class, new or not. If one cannot be used, none is added."""
        self._index.extend(read_references({str(label): _each(images)}, self._model))

    def add_folder(self, folder: PathLike) -> None:
        """A subfolder for each class, or a file for each class, named by its stem."""
        self._index.extend(read_folder(Path(expanded(folder)), self._model))

    def add_font(self, font: PathLike, characters: str) -> None:
        """Each character is a class. If the font lacks one, none is added."""
        self._index.extend(read_font(expanded(font), characters, self._model))

    def remove(self, label: str) -> None:
        self._index.remove(str(label))

    def adapt(self, images: Images) -> list[str]:
        """Learn from unlabelled images or folders of them, in place of any earlier ones.

        It returns the fault of each image that could not be used.
        """
        pool: list[ImageInput] = []
        for each in _each(images):
            is_many = isinstance(each, str | Path) and is_folder(expanded(each))
            pool += image_files(Path(expanded(str(each)))) if is_many else [each]
        return self._index.adapt(pool)

    def predict(
        self, images: Images, top: int | None = None, false_accept: float = DEFAULT_FALSE_ACCEPT
    ) -> list[Prediction]:
        """One prediction for each image, ranking the `top` classes, or all of them.

        About `false_accept` of the images that show none of the classes come out as `known`.
        """
        return [
            p
            for chunk in self._chunks(images)
            for p in self._index.predict(chunk, top, false_accept)
        ]

    def verify(self, first: ImageInput, second: ImageInput) -> float:
        """The probability that two images show the same class, from even odds."""
        embeddings = self._model.embed(self._chunks([first, second]))
        return float(self._model.scores(*embeddings.split(1)).cpu().double().sigmoid())

    def explain(self, first: ImageInput, second: ImageInput) -> Explanation:
        """The parts of their score, and the places that speak for and against a match."""
        return explained(self._model, next(self._chunks([first, second])))

    def embed(self, images: Images) -> Tensor:
        """One row for each image."""
        return self._model.embed(self._chunks(images)).cpu()

    def score(self, first: Tensor, second: Tensor) -> Tensor:
        """The logit for each couple of rows from `embed`: (first, second)."""
        return self._model.scores(*(each.to(self._model.device) for each in (first, second))).cpu()

    def prepare(self, images: Images) -> Tensor:
        """What the encoder sees: (images, channels, height, width), in [0, 1]."""
        return torch.from_numpy(self._model.preparation.stacked(_each(images))) / 255

    def _chunks(self, images: Images) -> Iterator[Pixels]:
        each = _each(images)
        for start in range(0, len(each), EMBEDDING_BATCH):
            yield self._model.preparation.stacked(each[start : start + EMBEDDING_BATCH], start)


def index_of(recognizer: Recognizer) -> Index:
    """For the packages above. It is not public."""
    return recognizer._index


def _each(images: Any) -> list[ImageInput]:
    images = _without_torch(images)
    if isinstance(images, np.ndarray) and images.dtype.kind in "buif":
        # Three axes are one image if the first or the last could be its channels.
        if images.ndim == 3 and 1 < len(images) <= 4 < images.shape[2]:
            raise ImageError(
                f"An array of the shape {images.shape} could be {len(images)} grey images, or one "
                "with its channels first. Pass list(array) for several, and [array] for one."
            )
        many = images.ndim == 4 or (images.ndim == 3 and min(images.shape[::2]) > 4)
    else:
        is_one = isinstance(images, str | bytes) or hasattr(images, "read")
        many = isinstance(images, Iterable) and not is_one
    return [_without_torch(image) for image in images] if many else [images]


def _without_torch(images: Any) -> Any:
    if not isinstance(images, Tensor):
        return images
    return (images.float() if images.dtype == torch.bfloat16 else images).numpy(force=True)
