"""Any map-style dataset of (picture, label), such as torchvision's or Hugging Face's."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

from twincaps.data.cache import content_digest
from twincaps.data.image_set import Sample
from twincaps.data.sources.manifest import SPLIT_NAMES
from twincaps.data.sources.splitting import SplitSource
from twincaps.errors import ImageError, UsageError
from twincaps.images.decoding import ImageInput
from twincaps.progress import progress_bar, warn_of


class FromDataset(SplitSource):
    """`dataset` is split by class, unless it maps `train`, `validation` or `test` to datasets.

    An item is (picture, label), or a mapping that has them in the columns `picture` and `label`.
    """

    def __init__(
        self,
        dataset: Any,
        split_seed: int = 0,
        split: str | None = None,
        picture: str = "image",
        label: str = "label",
    ) -> None:
        super().__init__("the dataset", split_seed, split)
        given = dataset if isinstance(dataset, Mapping) else {"train": dataset}
        if unknown := [name for name in given if str(name).lower() not in SPLIT_NAMES]:
            raise UsageError(f"The dataset has a split {unknown[0]}. Give train, val or test.")
        for own in given.values():
            if isinstance(own, str) or not (
                hasattr(own, "__getitem__") and hasattr(own, "__len__")
            ):
                raise UsageError(
                    f"The dataset is a {type(own).__name__}, and must have a length and numbered "
                    "items. In a config, give it as data.dataset={_target_: ...}."
                )
        self._datasets, self._columns = given, (picture, label)

    def samples(self, split: str) -> list[Sample]:
        return self._listed.get(split, [])

    @cached_property
    def _listed(self) -> dict[str, list[Sample]]:
        """Each picture is read for its stamp, since a dataset cannot say whether it has changed."""
        found: dict[str, list[Sample]] = {}
        skipped = []
        for part, dataset in self._datasets.items():
            own, names = found.setdefault(SPLIT_NAMES[part.lower()], []), self._names(dataset)
            for index in progress_bar("Listing images", len(dataset), range(len(dataset))):
                try:
                    picture, label = self._item(dataset, index)
                    stamp = content_digest(picture)
                except (ImageError, OSError) as error:
                    skipped.append(f"{part}/{index}: {error}")
                    continue
                if label is None or label == -1:  # as Hugging Face marks a hidden label
                    skipped.append(f"{part}/{index}: it has no label")
                    continue
                read = partial(self._picture, dataset, index)
                own.append(Sample(f"{part}/{index}", str(names.get(label, label)), read, stamp))
        warn_of(f"Skipped {len(skipped):,} items that cannot be used", skipped)
        return found

    def _names(self, dataset: Any) -> dict[int, str]:
        column = (getattr(dataset, "features", None) or {}).get(self._columns[1])
        names = list(getattr(dataset, "classes", None) or getattr(column, "names", []))
        return dict(enumerate(names)) if len(set(names)) == len(names) else {}

    def _picture(self, dataset: Any, index: int) -> ImageInput:
        return self._item(dataset, index)[0]

    def _item(self, dataset: Any, index: int) -> tuple[ImageInput, Any]:
        item = dataset[index]
        if isinstance(item, Mapping):
            if missing := [name for name in self._columns if name not in item]:
                raise UsageError(
                    f"The dataset has no column {missing[0]}. Set `picture` and `label` to two of: "
                    f"{', '.join(item)}."
                )
            item = [item[name] for name in self._columns]
        if not isinstance(item, tuple | list) or len(item) < 2:
            raise UsageError(f"An item is a {type(item).__name__}, and must be (picture, label).")
        picture, label = item[:2]
        label = label.tolist() if hasattr(label, "tolist") else label
        if not isinstance(label, int | str | None):
            raise UsageError(f"A label is {label!r:.60}, and must be a whole number or a name.")
        return picture.numpy(force=True) if hasattr(picture, "numpy") else picture, label
