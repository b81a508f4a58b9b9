"""A workspace's references: their stored pictures, and an index to recognise with."""

import json
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import torch
from PIL import ImageOps
from torch import Tensor

from twincaps.books.matching import Classifier
from twincaps.books.workspace.storage.folder import digest
from twincaps.books.workspace.storage.records import Contents, Picture, Reference
from twincaps.errors import TwincapsError
from twincaps.images.decoding import encoded, opened
from twincaps.images.preparation import Pixels, Places, Preparation
from twincaps.images.shades import for_display
from twincaps.models.references import Meanings, References
from twincaps.models.siamese import Siamese
from twincaps.recognition.index import Index

THUMBNAIL = 128


@dataclass(eq=False)
class Alphabet:
    """The references at one moment. `records` is in the order of the index's."""

    records: list[Reference]
    index: Index

    @cached_property
    def classifier(self) -> Classifier | None:
        return Classifier(self.index) if self.records else None

    def check_has_symbols(self) -> None:
        if not self.records:
            raise TwincapsError("The alphabet is empty. Add some symbols first.")


class AlphabetCache:
    """Makes the alphabet of any contents, and embeds each picture only once."""

    def __init__(self, picture: Callable[[int], Picture], model: Siamese) -> None:
        self._picture, self._model, self._turn = picture, model, threading.Lock()
        self._embedded: dict[int, tuple[Pixels, Places, Tensor]] = {}
        self._last = Contents(), Alphabet([], Index(model))

    @cached_property
    def model_digest(self) -> str:
        sums = [own.cpu().double().sum().item() for own in self._model.state_dict().values()]
        return digest(self._model.preparation, [f"{own:.4g}" for own in sums])

    def of(self, contents: Contents) -> Alphabet:
        with self._turn:
            old, alphabet = self._last
            if (old.references, old.texts) != (contents.references, contents.texts):
                records = list(contents.references.values())
                references = self._references(records, contents) if records else None
                alphabet = Alphabet(records, Index(self._model, references))
            self._last = contents, alphabet
            return alphabet

    def _references(self, records: list[Reference], contents: Contents) -> References:
        if new := [each.picture for each in records if each.picture not in self._embedded]:
            preparation = self._model.preparation
            ready = [prepared(self._picture(number), preparation) for number in new]
            embeddings = self._model.embed([np.array([pixels for pixels, _ in ready])])
            for number, own, embedding in zip(new, ready, embeddings, strict=True):
                self._embedded[number] = *own, embedding
        pixels, places, rows = zip(*(self._embedded[each.picture] for each in records), strict=True)
        scales = np.array([each.scale or np.inf for each in records])
        arrays = np.array(pixels), np.array(places), scales, torch.stack(rows)
        return as_references([each.label for each in records], *arrays, contents.texts)


def as_references(
    labels: list[str],
    pixels: Pixels,
    places: Places,
    scales: np.ndarray,
    embeddings: Tensor,
    meanings: Meanings,
) -> References:
    """All at one scale, as pages need them. An infinite scale says that one has no size."""
    places = np.rint(places / scales[:, None]).astype(np.int32)
    meanings = {label: meanings[label] for label in labels if label in meanings}
    # Each is named by its label, since its own name may be a page's.
    return References(labels, labels, pixels, places, embeddings, meanings)


def stored_picture(file: bytes, preparation: Preparation) -> Picture:
    with opened(file) as pages:
        picture = pages[0]()
    pixels, place = preparation.with_place(picture)
    left, top, right, bottom = place[:4]
    margin = max(right - left, bottom - top) // 8
    starts = max(0, left - margin), max(0, top - margin)
    ends = min(picture.width, right + margin), min(picture.height, bottom + margin)
    thumbnail = ImageOps.contain(for_display(picture.crop(starts + ends)), (THUMBNAIL, THUMBNAIL))
    return Picture(
        _name(preparation), pixels.tobytes(), json.dumps(place), encoded(thumbnail), file
    )


def prepared(picture: Picture, preparation: Preparation) -> tuple[Pixels, Places]:
    """Afresh, if it was stored for a model with another preparation."""
    if picture.preparation != _name(preparation):
        picture = stored_picture(picture.file, preparation)
    pixels = np.frombuffer(picture.pixels, np.uint8).reshape(preparation.shape)
    return pixels, np.array(json.loads(picture.place), np.int32)


def _name(preparation: Preparation) -> str:
    return json.dumps(asdict(preparation))
