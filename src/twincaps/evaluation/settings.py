"""Which protocols to run, on which splits, with how many images and trials."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from twincaps.classifiers import BUILT_IN, Classifier
from twincaps.errors import UsageError
from twincaps.keys import nearest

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
        "episodes",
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
    "episodes": 2,
    "queries": 1,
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
    episodes: int = 600
    queries: int = 15
    dirichlet: float | None = None
    classifiers: Sequence[str | Classifier] = ("couples",)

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
        if self.dirichlet is not None and not (
            isinstance(self.dirichlet, int | float) and 0 < self.dirichlet < float("inf")
        ):
            raise UsageError(
                f"evaluation.dirichlet is {self.dirichlet}. Give a number above 0, such as 2, or "
                "null for even classes."
            )
        if not isinstance(self.classifiers, list | tuple) or not self.named_classifiers:
            raise UsageError(
                f"evaluation.classifiers is {self.classifiers}. Give a list such as [couples,tim]."
            )

    @cached_property
    def named_classifiers(self) -> dict[str, Classifier]:
        named: dict[str, Classifier] = {}
        for each in self.classifiers:
            if not callable(each) and str(each) not in BUILT_IN:
                raise UsageError(
                    f"There is no classifier {each}. The nearest is {nearest(str(each), BUILT_IN)}."
                    f" Use {', '.join(BUILT_IN)}, or a `_target_`."
                )
            if (name := _name(each)) in named:
                raise UsageError(f"evaluation.classifiers has {name} twice. Give each a `name`.")
            named[name] = each if callable(each) else BUILT_IN[each]
        return named


def _name(classifier: str | Classifier) -> str:
    """With its arguments, so that two settings of one classifier get a row each."""
    if isinstance(classifier, str):
        return classifier
    if isinstance(classifier, partial) and not hasattr(classifier, "__name__"):
        plain = classifier.keywords.items()
        arguments = ", ".join(f"{k}={v}" for k, v in plain if isinstance(v, int | float))
        return _name(classifier.func) + f" ({arguments})" * bool(arguments)
    return getattr(classifier, "__name__", type(classifier).__name__)
