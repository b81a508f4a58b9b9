"""Which protocols to run, on which splits, with how many images and trials."""

from collections.abc import Sequence
from dataclasses import dataclass

from twincaps.errors import UsageError

CHOICES: dict[str, tuple[object, ...]] = {
    "splits": ("validation", "test"),
    "protocols": (
        "verification",
        "within",
        "between",
        "official",
        "open_set",
        "mnist",
        "retrieval",
        "small_changes",
        "styles",
    ),
    "baselines": ("chance", "pixels", "hausdorff"),
    "views": (1, 8),
}
MINIMA = {
    "ways": 2,
    "max_ways": 1,
    "shots": 1,
    "trials": 10,
    "images_per_class": 2,
    "max_classes": 2,
    "seed": 0,
}


@dataclass(frozen=True)
class EvaluationSettings:
    splits: Sequence[str] = ("validation", "test")
    protocols: Sequence[str] = ("verification", "within", "between", "official")
    baselines: Sequence[str] = ("chance", "pixels")
    views: Sequence[int] = (1,)
    ways: int = 20
    max_ways: int = 40
    shots: int = 1
    trials: int = 4000
    images_per_class: int = 10
    max_classes: int = 1000
    seed: int = 0
    more_ways: Sequence[int] = ()

    def __post_init__(self) -> None:
        for key, allowed in CHOICES.items():
            value = getattr(self, key)
            needs_one = key != "baselines"
            if (
                not isinstance(value, list | tuple)
                or set(value) - set(allowed)
                or (needs_one and not value)
            ):
                raise UsageError(
                    f"evaluation.{key} is {value}. Give a list drawn from {list(allowed)}."
                )
        for key, least in MINIMA.items():
            value = getattr(self, key)
            if not isinstance(value, int) or value < least:
                raise UsageError(
                    f"evaluation.{key} is {value}. Give a whole number from {least} up."
                )
        if not isinstance(self.more_ways, list | tuple) or not all(
            isinstance(ways, int) and ways >= 2 for ways in self.more_ways
        ):
            raise UsageError(f"evaluation.more_ways is {self.more_ways}. Give a list such as [5].")
