"""From a batch's embeddings to the number that training lowers."""

import inspect
from collections.abc import Callable

import torch
from torch import Tensor, nn

from twincaps.data.batches.batch import Batch, sides
from twincaps.errors import UsageError
from twincaps.models import losses
from twincaps.models.heads import score_parts

Loss = str | Callable[..., Tensor]
Miner = Callable[[Tensor, Tensor], object]
# The loss, the head, the embeddings as (groups, images, size), and their batch.
Objective = Callable[[Callable[..., Tensor], nn.Module, Tensor, Batch], Tensor]


def objective_of(loss: Loss) -> tuple[Callable[..., Tensor], Objective]:
    """The loss as a function, and what to give it, which its parameters' names tell."""
    if loss == "prototype":
        return losses.prototype, on_prototypes
    if isinstance(loss, str) and loss in losses.COUPLE_LOSSES:
        return losses.COUPLE_LOSSES[loss], on_couples
    if not callable(loss):
        raise UsageError(
            f"Unknown loss {loss!r}. Use one of {', '.join(losses.COUPLE_LOSSES)}, prototype, "
            "margin, or a `_target_`."
        )
    signature = inspect.signature(loss.forward if isinstance(loss, nn.Module) else loss)
    return loss, on_embeddings if "labels" in signature.parameters else on_couples


def needs_groups(loss: Loss) -> bool:
    """Whether it ranks a couple against others, and so learns nothing from one alone."""
    return loss in ("softmax", "prototype") or objective_of(loss)[1] is on_embeddings


def keeps_classes(loss: Loss) -> bool:
    """Whether it may hold something for each class from step to step, as ArcFace holds a weight."""
    if objective_of(loss)[1] is not on_embeddings:
        return False
    return hasattr(loss, "num_classes") or (isinstance(loss, nn.Module) and bool(loss.state_dict()))


def mined(loss: Callable[..., Tensor], miner: Miner) -> Callable[..., Tensor]:
    """As pytorch-metric-learning has it: the miner picks the couples or triplets that count."""
    return lambda embeddings, labels: loss(embeddings, labels, miner(embeddings, labels))


def on_couples(
    loss: Callable[..., Tensor], head: nn.Module, embeddings: Tensor, batch: Batch
) -> Tensor:
    similar, different = batch.similar, batch.different
    parts = score_parts(head, *sides(embeddings))
    return torch.stack([loss(part, similar, different) for part in parts]).sum()


def on_prototypes(
    loss: Callable[..., Tensor], head: nn.Module, embeddings: Tensor, batch: Batch
) -> Tensor:
    by_class = embeddings.unflatten(1, (batch.classes, -1))
    references, queries = by_class[:, :, : batch.shots], by_class[:, :, batch.shots :]
    if getattr(head, "attends_to_shots", False):
        parts = score_parts(head, queries.flatten(1, 2), references.flatten(1, 2))
        parts = [part.unflatten(-1, (batch.classes, -1)).logsumexp(-1) for part in parts]
    else:
        parts = score_parts(head, queries.flatten(1, 2), references.mean(2))
    return torch.stack([loss(part.unflatten(1, queries.shape[1:3])) for part in parts]).sum()


def on_embeddings(
    loss: Callable[..., Tensor], head: nn.Module, embeddings: Tensor, batch: Batch
) -> Tensor:
    """Group by group, since each group's classes are turned and spliced in their own way."""
    groups = zip(embeddings.float(), batch.labels, strict=True)
    return torch.stack([loss(own, labels) for own, labels in groups]).mean()
