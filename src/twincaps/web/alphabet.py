"""A workspace's references, ready to recognise with."""

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from twincaps.errors import TwincapsError
from twincaps.formats.references import References
from twincaps.formats.workspace import Workspace
from twincaps.formats.workspace_records import Contents, Reference
from twincaps.images.preparation import Pixels, Places
from twincaps.models.siamese import Siamese
from twincaps.pages.reading.classifier import Classifier
from twincaps.recognition.index import Index
from twincaps.web.pictures import prepared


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


class Alphabets:
    """Makes the alphabet of any contents, and embeds each picture only once."""

    def __init__(self, workspace: Workspace, model: Siamese) -> None:
        self._workspace, self._model, self._turn = workspace, model, threading.Lock()
        self._embedded: dict[int, tuple[Pixels, Places, Tensor]] = {}
        self._last = Contents(), Alphabet([], Index(model))

    def of(self, contents: Contents) -> Alphabet:
        with self._turn:
            old, alphabet = self._last
            if (old.references, old.meanings) != (contents.references, contents.meanings):
                records = list(contents.references.values())
                references = self._references(records, contents) if records else None
                alphabet = Alphabet(records, Index(self._model, references))
            self._last = contents, alphabet
            return alphabet

    def _references(self, records: list[Reference], contents: Contents) -> References:
        if new := [each.picture for each in records if each.picture not in self._embedded]:
            preparation = self._model.preparation
            ready = [prepared(self._workspace.picture(number), preparation) for number in new]
            embeddings = self._model.embed([np.array([pixels for pixels, _ in ready])])
            for number, own, embedding in zip(new, ready, embeddings, strict=True):
                self._embedded[number] = *own, embedding
        pixels, places, rows = zip(*(self._embedded[each.picture] for each in records), strict=True)
        # All at one scale, as pages need them. Zeros say that a reference has no size.
        scales = np.array([each.scale or np.inf for each in records])
        labels = [each.label for each in records]
        return References(
            labels,
            labels,  # and not their names, which may be those of pages
            np.array(pixels),
            np.rint(np.array(places) / scales[:, None]).astype(np.int32),
            torch.stack(rows),
            {own: contents.meanings[own].text for own in labels if own in contents.meanings},
        )
