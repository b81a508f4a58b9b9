"""Learn from unlabelled pictures: spread the references' labels over them, and fine-tune."""

import os
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from twincaps.classifiers.propagation import (
    HUB_NEIGHBOURS,
    REFERENCE_WEIGHT,
    hubness,
    spread_labels,
)
from twincaps.data.batches.augmentation import Augmentation, draw_noise
from twincaps.data.batches.batch import sides
from twincaps.errors import ImageError, TwincapsError
from twincaps.images.decoding import ImageInput
from twincaps.images.preparation import Pixels, Preparation
from twincaps.images.workers import portable, prepared_each
from twincaps.models import Backbone, losses
from twincaps.models.adaptation import Adaptation
from twincaps.models.devices import fast_precision
from twincaps.models.heads import score_parts
from twincaps.models.references import References
from twincaps.models.search import Scores, Search
from twincaps.models.siamese import EMBEDDING_BATCH, Siamese
from twincaps.progress import progress_bar, warn_of

MAX_REFERENCES = 5000
# Labels spread within one block of the pool at a time, so that the work is in step with its size.
BLOCK, BLOCK_FOR_A_CLASS = 1000, 5
MOST_JOINING = 32  # pictures for each class
# Chosen on Javanese, the Borg cipher and oracle bones.
ROUNDS, STEPS, CLASSES_A_STEP, RATE = 5, 30, 32, 2e-4
KEPT = 0.4  # of the starting weights, which steadies it when many labels are wrong
WARPS = Augmentation(degrees=20, stretch=0.3, shift=0.03, thicken=0.3, warp=0.15)


def adapted(
    references: References, search: Search, pictures: Sequence[ImageInput]
) -> tuple[Adaptation, list[str]]:
    """And the fault of each picture that cannot be used. The model is left as it was."""
    model, count = search.model, len(search.firsts)
    if count < 2 or len(search.classes) > MAX_REFERENCES:
        raise TwincapsError(
            f"Adapting takes 2 classes or more, and up to {MAX_REFERENCES:,} references. There are "
            f"{count:,} and {len(search.classes):,}."
        )
    classes = torch.tensor(search.classes, device=model.device)
    known, given, tuned = one_hot(classes).float(), references.embeddings, None
    skipped: dict[int, str] = {}
    found: list[tuple[Tensor, ...]] = []
    size = max(BLOCK, min(BLOCK_FOR_A_CLASS * count, MAX_REFERENCES))
    for pixels in _blocks(model.preparation, pictures, size, skipped):
        if not found and _can_be_tuned(model):
            tuned = _fine_tuned(model, np.concatenate([references.pixels, pixels]), known)
            given = tuned.embed([references.pixels])
        chunks = np.array_split(pixels, -(-len(pixels) // EMBEDDING_BATCH))
        pool = (tuned or model).embed(progress_bar("Embedding", len(chunks), chunks))
        found.append((pool, *_shares(model, torch.cat([given, pool]), known).max(1)))
    faults = [skipped[place] for place in sorted(skipped)]
    warn_of(f"Skipped {len(faults):,} unlabelled pictures that cannot be used", faults)
    if not found:
        raise TwincapsError("There is no usable picture to learn from. Give some.")
    pool, shares, labels = map(torch.cat, zip(*found, strict=True))
    kept = _joining(shares.cpu().numpy(), labels.cpu().numpy())
    hubs = _hubs(model, torch.cat([pool[kept], given]), len(kept)) / model.calibration.scale
    names = [references.labels[first] for first in search.firsts[labels[kept].cpu().numpy()]]
    return Adaptation(tuned, names, pool[kept], shares[kept], hubs), faults


class AdaptedClasses:
    """A class scores by the mean odds of its references and of the pictures that joined it."""

    def __init__(self, references: References, search: Search, adaptation: Adaptation) -> None:
        model, device = search.model, search.model.device
        self._tuned = adaptation.tuned and adaptation.tuned.to(device)
        given = self._tuned.embed([references.pixels]) if self._tuned else references.embeddings
        members = torch.cat([given, adaptation.embeddings.to(device)])
        numbers = dict(zip(references.labels, search.classes, strict=True))
        classes = np.array([numbers[label] for label in references.labels + adaptation.labels])
        joined = model.calibration.scale * adaptation.hubs.cpu()
        hubs = np.concatenate([_hubs(model, members, len(given)), joined])
        weights = np.r_[[REFERENCE_WEIGHT] * len(given), adaptation.shares.cpu()]
        self._offsets = (
            np.log(weights / np.bincount(classes, weights)[classes]) - hubs + hubs.mean()
        )
        self._search, self._by_class = Search(model, members, classes), classes.argsort()
        self._starts = np.flatnonzero(np.diff(classes[self._by_class], prepend=-1))

    def scores(self, queries: Pixels, embeddings: Tensor, top: int | None) -> Scores:
        """`embeddings` are the model's own, which serve if it was not tuned: (queries, classes)."""
        own = self._tuned.embed([queries]) if self._tuned else embeddings
        scores = (self._search.scores(own, top) + self._offsets)[:, self._by_class]
        return np.logaddexp.reduceat(scores, self._starts, axis=1).astype(np.float32)


def _blocks(
    preparation: Preparation, pictures: Sequence[ImageInput], size: int, skipped: dict[int, str]
) -> Iterator[Pixels]:
    """Shuffled, since a pool that is sorted would give each block a few classes only."""
    order = np.random.default_rng(0).permutation(len(pictures))
    each = prepared_each(preparation, (portable(pictures[place]) for place in order), len(order))
    read = iter(progress_bar("Adapting", len(order), each))
    for places in np.array_split(order, max(1, round(len(order) / size))):
        block = []
        for place, found in zip(places, read, strict=False):
            if isinstance(found, ImageError):
                is_file = isinstance(picture := pictures[place], str | os.PathLike)
                name = str(picture) if is_file else f"picture {place}"
                skipped[place] = str(found) if name in str(found) else f"{name}: {found}"
            else:
                block.append(found)
        if block:
            yield np.stack(block)


def _shares(model: Siamese, embeddings: Tensor, known: Tensor) -> Tensor:
    search = Search(model, embeddings, np.arange(len(embeddings)))
    chunks = embeddings.split(EMBEDDING_BATCH)
    scores = np.concatenate([search.scores(chunk, HUB_NEIGHBOURS) for chunk in chunks])
    return spread_labels(torch.from_numpy(scores).to(known.device), known)


def _hubs(model: Siamese, embeddings: Tensor, count: int) -> Tensor:
    """Of the first `count`, among them all."""
    search = Search(model, embeddings, np.arange(len(embeddings)))
    neighbours = max(1, min(HUB_NEIGHBOURS, len(embeddings) - 1))
    best = search.best(embeddings[:count], neighbours, np.arange(count))
    return hubness(torch.from_numpy(best)).nan_to_num(neginf=0)


def _joining(shares: np.ndarray, labels: np.ndarray) -> Any:
    """Drawn in proportion to their shares. The surest alone would all be much the same."""
    order = np.lexsort((np.random.default_rng(0).exponential(size=len(shares)) / shares, labels))
    return order[
        np.arange(len(order)) - np.searchsorted(labels[order], labels[order]) < MOST_JOINING
    ]


def _can_be_tuned(model: Siamese) -> bool:
    """The warps are for drawings, and a backbone would take many minutes on a CPU."""
    is_for_photos = model.preparation.kind == "photo" or isinstance(model.encoder, Backbone)
    return not is_for_photos and any(each.requires_grad for each in model.encoder.parameters())


@torch.inference_mode(False)
@torch.enable_grad()
def _fine_tuned(model: Siamese, pixels: Pixels, known: Tensor) -> Siamese:
    """Each round labels the pool anew. BatchNorm's statistics and the head stay as they are."""
    tuned, random = deepcopy(model).eval(), torch.Generator().manual_seed(0)
    tuned.head.requires_grad_(False)
    optimizer = torch.optim.Adam(tuned.encoder.parameters(), RATE, fused=True)
    for step in progress_bar("Fine-tuning", ROUNDS * STEPS, range(ROUNDS * STEPS)):
        if step % STEPS == 0:
            with fast_precision(model.device):
                embeddings = tuned.embed([pixels])
            shares = torch.cat([known, _shares(model, embeddings, known)]).T.cpu()
            odds = shares.square() * (shares == shares.amax(0))
        classes = odds.sum(1).multinomial(min(len(odds), CLASSES_A_STEP), generator=random)
        drawn = odds[classes].multinomial(2, replacement=True, generator=random)[None]
        noise = draw_noise(tuple(drawn.shape), 0, step).to(model.device)
        images = WARPS(tuned.as_input(pixels[drawn.numpy()]), noise)
        same = torch.eye(len(classes), dtype=torch.bool)[None]
        different = ~same & (drawn[..., :1] != drawn[..., 1:].mT)
        with fast_precision(model.device):
            parts = score_parts(tuned.head, *sides(tuned(images)[None]))
        kinds = same.to(model.device), different.to(model.device)
        optimizer.param_groups[0]["lr"] = RATE * min(
            (step + 1) / 5, 1, 2 - 2 * step / ROUNDS / STEPS
        )
        torch.stack([losses.softmax(part, *kinds) for part in parts]).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
    for new, old in zip(tuned.encoder.parameters(), model.encoder.parameters(), strict=True):
        new.data.lerp_(old.data, KEPT)
    return tuned
