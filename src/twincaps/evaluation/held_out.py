"""A fixed sample of a held-out split, with the trials that it can meet."""

from collections.abc import Callable
from functools import cached_property, partial

from twincaps.data.image_set import ImageSet
from twincaps.data.source import DataSource
from twincaps.errors import UsageError
from twincaps.evaluation.open_set import impostor_trials, with_thresholds
from twincaps.evaluation.scoring import Floats, ModelScorer, Scorer, embed_images, score_trials
from twincaps.evaluation.settings import EvaluationSettings
from twincaps.evaluation.trials import Trials, draw_trials, most_ways
from twincaps.evaluation.verification import fit_logistic
from twincaps.images.preparation import Preparation
from twincaps.keys import Limits
from twincaps.models.calibration import Calibration
from twincaps.models.siamese import Siamese

FEW_CLASSES, IMAGES_OF_FEW_CLASSES = 10, 100


def gives_trials(images: ImageSet) -> bool:
    return len(images.members) > 1 and images.class_sizes.max() > 1


class HeldOut:
    """`with_pixels` prepares the images that it is given, so that only the sample need be."""

    def __init__(
        self,
        images: ImageSet,
        settings: EvaluationSettings,
        limits: Limits,
        where: str,
        with_pixels: Callable[[ImageSet], ImageSet] = lambda images: images,
    ) -> None:
        if not gives_trials(images):
            raise UsageError(
                f"Trials need 2 classes, one of them with 2 images, but {where} has "
                f"{len(images.members)} classes and {len(images)} images. Add some."
            )
        self.listed, self.settings, self._with_pixels = images, settings, with_pixels
        self.where = where
        queries = settings.queries if "episodes" in settings.protocols else 1
        each = max(settings.images_per_class, settings.shots + queries)
        if len(images.members) <= FEW_CLASSES and "evaluation.images_per_class" not in limits.typed:
            each = max(each, IMAGES_OF_FEW_CLASSES)
        self.images = images = with_pixels(images.sample(settings.max_classes, each, settings.seed))
        # Groups of one class make no trial, and are treated as one group.
        self.grouped = most_ways(images, within=True) > 1
        most = most_ways(images, self.grouped)
        if "between" in settings.protocols and "within" not in settings.protocols:
            most = len(images.members)
        if set(settings.protocols) == {"episodes"}:  # which leaves a cell empty instead
            self.ways = min(settings.ways, most)
        else:
            self.ways = limits.fit("evaluation.ways", settings.ways, most, where)
        self.max_ways, self.shot_ways, self.shots = self.ways, [self.ways], 1
        if "between" in settings.protocols:
            self.max_ways = limits.fit(
                "evaluation.max_ways", settings.max_ways, len(images.members), where
            )
            more = (
                limits.fit("evaluation.more_ways", ways, len(images.members), where)
                for ways in settings.more_ways
            )
            self.shot_ways = sorted({self.ways, *more})
            if "evaluation.max_ways" not in limits.typed:
                self.max_ways = max(self.max_ways, *self.shot_ways)
            most_shots = max(1, sorted(images.class_sizes)[-max(self.shot_ways)] - 1)
            self.shots = limits.fit("evaluation.shots", settings.shots, int(most_shots), where)

    @classmethod
    def of(
        cls,
        source: DataSource,
        split: str,
        preparation: Preparation,
        settings: EvaluationSettings,
        limits: Limits,
        name: str = "",
    ) -> "HeldOut":
        where = f"the {split} split" + f" of {name}" * bool(name)
        with_pixels = partial(source.with_pixels, preparation=preparation)
        return cls(source.listed(split, preparation), settings, limits, where, with_pixels)

    @cached_property
    def whole(self) -> ImageSet:
        return self._with_pixels(self.listed)

    def draw(self, within: bool, ways: int, shots: int = 1, count: int | None = None) -> Trials:
        return draw_trials(
            self.images,
            within=within,
            ways=ways,
            shots=shots,
            count=count or self.settings.trials,
            seed=self.settings.seed,
        )

    @cached_property
    def verification(self) -> Trials:
        return self.draw(within=False, ways=2, count=self.settings.trials // 2)

    @cached_property
    def within(self) -> Trials:
        return self.draw(self.grouped, min(self.ways, most_ways(self.images, self.grouped)))

    @cached_property
    def between(self) -> Trials:
        return self.draw(within=False, ways=self.max_ways)

    @cached_property
    def many_shots(self) -> Trials:
        return self.draw(within=False, ways=max(self.shot_ways), shots=self.shots)

    @cached_property
    def impostors(self) -> Trials:
        return impostor_trials(self.images, self.settings.trials, self.settings.seed)

    def calibrate(self, model: Siamese) -> None:
        """Fit the model's probabilities and thresholds on these images."""
        model.calibration = Calibration()
        uncalibrated = ModelScorer(model, [embed_images(model.eval(), self.images)])
        scale, offset = fit_logistic(one_shot_scores(uncalibrated, self.verification))
        impostors = scale * one_shot_scores(uncalibrated, self.impostors) + offset
        model.calibration = with_thresholds(Calibration(scale, offset), impostors)


def one_shot_scores(scorer: Scorer, trials: Trials) -> Floats:
    """(trials, ways)."""
    return score_trials(scorer, trials)[..., 0].double().numpy()
