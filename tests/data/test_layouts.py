"""The layouts that few-shot sets come in, as small folders, and other libraries' datasets."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from tests.support.harness import MICRO, call, metrics
from tests.support.makers import class_folders, glyph, save_glyph
from twincaps.data import Cub, Folder, FromDataset, MiniImageNet, Preparation
from twincaps.errors import TwincapsError

SMALL, SPLITS = Preparation("ink", 16, 16), ("train", "validation", "test")
JOB = ("train", *MICRO[4:], "trainer.max_steps=1", "hydra.run.dir=run")


def classes(source):
    return [source.listed(split, SMALL).class_names for split in SPLITS]


@pytest.fixture
def mini(tmp_path):
    for first, split in enumerate(("train", "val", "test")):
        names = [
            (f"n{c}{d:04}.jpg", c, d) for c in range(3 * first, 3 * first + 3) for d in range(3)
        ]
        for name, character, drawer in names:
            save_glyph(tmp_path / "mini/images" / name, character, drawer)
        lines = ["filename,label", *(f"{name},n{c}" for name, c, _ in names)]
        (tmp_path / f"mini/{split}.csv").write_text("\r\n".join(lines), "utf-8-sig")
    return tmp_path / "mini"


def test_images_beside_three_lists(mini):
    expected = [["n0", "n1", "n2"], ["n3", "n4", "n5"], ["n6", "n7", "n8"]]
    assert classes(Folder(mini)) == classes(MiniImageNet(mini)) == expected
    assert classes(Folder(mini, split="test")) == [[], [], [f"n{c}" for c in range(9)]]
    call(*JOB, "data=mini_imagenet", f"data.path={mini}").succeeded()
    assert metrics("run")["preparation"]["kind"] == "photo"
    (mini / "val.csv").write_text("n30000.jpg,n3")
    with pytest.raises(TwincapsError, match=r"val\.csv has no header"):
        classes(Folder(mini))


def test_cub_has_the_usual_100_50_and_50_classes():
    for number in range(1, 201):
        path = Path(f"CUB/images/{number:03}.Bird/a.png")
        path.parent.mkdir(parents=True)
        path.touch()
    found = [[x.label[:3] for x in Cub("CUB").samples(split)] for split in SPLITS]
    assert list(map(len, found)) == [100, 50, 50]
    assert [own[:2] for own in found] == [["001", "003"], ["002", "006"], ["004", "008"]]


@pytest.mark.parametrize(("name", "home"), [("cub", "caltech"), ("mini_imagenet", "image-net")])
def test_a_missing_set_says_where_to_get_it(name, home):
    call(*JOB, f"data={name}", "data.path=nowhere").failed(1, home)


class Pairs:
    """A dataset in torchvision's manner, for where that is not installed."""

    def __init__(self, root):
        self.classes = sorted(path.name for path in Path(root).iterdir())
        self.paths = sorted(Path(root).glob("*/*.png"))

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        picture = torch.tensor(np.array(Image.open(path := self.paths[index])))
        return picture[None] / 255, self.classes.index(path.parent.name)


@pytest.mark.parametrize("target", [f"{__name__}.Pairs", "torchvision.datasets.ImageFolder"])
def test_a_dataset_is_split_as_its_folder_is(target):
    module, _, name = target.rpartition(".")
    kind, folder = getattr(pytest.importorskip(module), name), class_folders("mine", 12, 3)
    ours, theirs = Folder(folder), FromDataset(kind(folder))
    assert classes(theirs) == classes(ours) and all(classes(ours))
    expected = ours.load("test", SMALL).pixels().astype(int)
    np.testing.assert_allclose(theirs.load("test", SMALL).pixels(), expected, atol=1)
    made = f"data.dataset={{_target_:{target},root:mine}}"
    call(*JOB, "data=dataset", made).succeeded()
    scored = ("evaluate", "model_path=run/model.safetensors", "data=dataset", made)
    call(*scored, "data.split=test").failed(2, "was trained on")


def test_a_hugging_face_dataset_keeps_its_splits_and_names():
    import datasets

    def part(labels):
        columns = {"img": [glyph(c, d) for c in labels for d in range(2)]}
        rows = datasets.Dataset.from_dict(columns | {"label": np.repeat(labels, 2)})
        return rows.cast_column("label", datasets.ClassLabel(names=list("abcdef")))

    parts = datasets.DatasetDict(train=part([0, 1]), val=part([2, 3]), test=part([4, 5]))
    assert classes(FromDataset(parts, picture="img")) == [["a", "b"], ["c", "d"], ["e", "f"]]
    with pytest.raises(TwincapsError, match="two of: img, label"):
        classes(FromDataset(parts))


def test_a_changed_dataset_is_not_read_from_the_cache():
    def pixels(first):
        items = [(glyph(first + c), torch.tensor(c)) for c in range(3)]
        return FromDataset(items, split="test").load("test", SMALL).pixels()

    assert np.array_equal(pixels(0)[1:], pixels(1)[:2])


@pytest.mark.parametrize("dataset", [None, "cifar", iter([]), [1, 2], [(glyph(0), [1, 2])]])
def test_what_is_no_dataset_is_refused(dataset):
    with pytest.raises(TwincapsError, match="must"):
        classes(FromDataset(dataset))
