import logging
import shutil
from pathlib import Path

import pytest

from tests.support.makers import add_litter, class_folders, save_glyph
from twincaps.data import Folder, Preparation
from twincaps.data.sources.manifest import read_manifest
from twincaps.errors import TwincapsError

INK = Preparation("ink", 16, 16)
CSV = 'path,label,group\na.png,007,x\n"b, (1).png",=1+1,x\nü.png,NA,y\n'


def splits(path, **settings):
    source = Folder(path, **settings)
    return [source.load(split, INK) for split in ("train", "validation", "test")]


def classes(path, **settings):
    return [set(images.class_names) for images in splits(path, **settings)]


def test_classes_are_split_by_a_seed_and_litter_changes_nothing():
    found = classes(class_folders("mine", 12, 2))
    assert [len(each) for each in found] == [6, 3, 3] and len(set.union(*found)) == 12
    assert classes("mine", split_seed=1) != found
    add_litter("mine")
    add_litter("mine/c00")
    assert classes("mine") == found


def test_whole_groups_are_held_out_and_may_repeat_class_names():
    for group in range(6):
        class_folders(f"mine/g{group}", 3, 2)
    assert [len(set(images.groups)) for images in splits("mine")] == [4, 1, 1]
    assert sum(map(len, classes("mine"))) == 18


def test_ready_made_splits_are_kept():
    for first, name in enumerate(["Train", "val", "test"]):
        class_folders(f"mine/{name}", 2, 2, first=2 * first)
    assert classes("mine") == [{"c00", "c01"}, {"c02", "c03"}, {"c04", "c05"}]


def test_few_classes_are_split_by_image():
    found = splits(class_folders("mine", 3, 7))
    assert [len(images) for images in found] == [9, 6, 6]
    assert len({name for images in found for name in images.names}) == 21


def test_what_was_found_is_told(caplog):
    caplog.set_level(logging.INFO, "twincaps")
    class_folders("mine", 11, 2)
    save_glyph("mine/alone/0.png", 50)
    shutil.copy("mine/c00/0.png", "mine/c01/copy.png")
    Path("mine/c02/cut.png").write_bytes(Path("mine/c02/0.png").read_bytes()[:90])
    assert "alone" in classes("mine")[0]
    assert "24 images in 12 classes (1 with a single image)" in caplog.text
    assert "mine/c02/cut.png: it is damaged" in caplog.text
    assert "mine/c00/0.png = mine/c01/copy.png" in caplog.text


def test_too_little_data_is_explained():
    with pytest.raises(TwincapsError, match=r"too few.*twincaps predict"):
        splits(class_folders("mine", 20, 1))


def test_a_csv_gives_the_same_splits_as_its_folder():
    files = sorted(class_folders("mine", 12, 2).rglob("*.png"))
    lines = [f"{path.relative_to('mine')},{path.parent.name}" for path in reversed(files)]
    Path("mine/list.csv").write_text("\n".join(["path,label", *lines]))
    assert classes("mine/list.csv") == classes("mine")


@pytest.mark.parametrize(
    "content",
    [
        CSV.encode(),
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        CSV.replace("path,label", "Path, Label ").encode() + b"\n,,\n",
        'path;label;group\na.png;007;x\nb, (1).png;=1+1;x\n"ü.png";NA;y'.encode(),
    ],
)
def test_a_csv_reads_as_people_save_it(content):
    Path("list.csv").write_bytes(content)
    found = [(str(entry.path), entry.label) for entry in read_manifest(Path("list.csv"))]
    assert found == [("a.png", "007"), ("b, (1).png", "=1+1"), ("ü.png", "NA")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CSV.encode("cp1252"), "not UTF-8"),
        (CSV.encode("utf-16"), "not UTF-8"),
        (b"file,class\na.png,b", "no header"),
        (b"path,label\na.png,", "line 2: the label is empty"),
        (b"path,label\na,b.png,c", "line 2: 3 cells"),
        (b"path,label,split\na.png,b,dev", "unknown split 'dev'"),
        (b"path,label\na.png,b\na.png,c", "two labels"),
    ],
)
def test_an_unclear_csv_names_the_cause(content, cause):
    Path("list.csv").write_bytes(content)
    with pytest.raises(TwincapsError, match=cause):
        splits("list.csv")


@pytest.mark.parametrize("count", [3, 12])
def test_exact_copies_in_a_class_count_once(caplog, count):
    for path in list(class_folders("mine", count, 7).glob("*/0.png")):
        shutil.copy(path, path.with_name("copy.png"))
    digests = [digest for images in splits("mine") for digest in images.digests]
    assert len(digests) == len(set(digests)) == 7 * count
    assert f"{count} exact copies" in caplog.text and "mine/c00/copy.png" in caplog.text
