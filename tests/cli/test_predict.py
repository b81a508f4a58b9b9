import csv
import io
import json
import os
import re
import resource
import shutil
import signal
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support import forms
from tests.support.harness import call, twincaps
from tests.support.makers import add_litter, class_folders, glyph, save_glyph, tiny_model
from twincaps.data.sources.glyphs import draw_glyph
from twincaps.models import load_model, save_model


@pytest.fixture(autouse=True)
def references(in_empty_folder):
    class_folders("references", 4, 2)
    save_glyph("query.png", 1, drawer=5)


def answers(*arguments):
    return call("predict", *arguments, "--json").succeeded().records


def test_every_form_and_format_is_answered():
    drawing, random = glyph(1, drawer=5), np.random.default_rng(0)
    for suffix in ("PNG", "Jpg", "tif", "BMP", "webp", "gif", "heic"):
        save_glyph(f"queries/a.{suffix}", 1, drawer=5)
    for form in forms.FORMS:
        suffix, content = form(drawing, random)
        Path(f"queries/{form.__name__}{suffix}").write_bytes(content)
    add_litter("queries")
    found = answers("references", "queries", "--top", 2)
    assert [record["label"] for record in found] == ["c01"] * (7 + len(forms.FORMS))
    assert " ".join(found[0]) == "path label score probability known reference ranked"
    assert len(found[0]["ranked"]) == 2


def test_bad_queries_are_named_and_the_others_answered():
    Image.new("L", (60, 60), 255).save("blank.png")
    Path("cut.png").write_bytes(Path("query.png").read_bytes()[:200])
    Path("empty").mkdir()
    bad = ["blank.png", "cut.png", "absent.png", "empty"]
    result = call("predict", "references", *bad, "query.png", "--json").failed(1, *bad)
    assert [sorted(record) for record in result.records[:4]] == [["error", "path"]] * 4
    assert result.records[4]["label"] == "c01"


def test_labels_stay_text_in_the_csv_and_the_page():
    labels = ["=1+1", "<b>x", "007", 'a, "b" [red]', "אלף"]
    for character, label in enumerate(labels):
        save_glyph(f"odd/{label}.png", character)
    assert sorted(record["label"] for record in answers("odd", "odd")) == sorted(labels)
    result = call("predict", "odd", "odd", "--csv", "--html", "page.html").succeeded()
    found = {row["label"] for row in csv.DictReader(io.StringIO(result.out))}
    assert found == {"'=1+1", *labels[1:]}
    page = Path("page.html").read_text()
    assert "<b>x" not in page and "&lt;b&gt;x" in page
    assert all(label in call("predict", "odd", "odd").out for label in labels)


def test_the_page_puts_the_least_certain_first():
    save_glyph("unknown.png", 30)
    queries = ["references/c00/0.png", "unknown.png", "query.png"]
    by_score = sorted(answers("references", *queries, "--html", "p.html"), key=lambda r: r["score"])
    shown = re.findall(r"<figcaption>(\S+png)<", Path("p.html").read_text())
    assert shown == [record["path"] for record in by_score] != queries


def test_enrolled_references_answer_as_their_folder_and_suit_another_model(finished_run):
    expected = answers("references", "query.png")
    call("enroll", "references", "saved.safetensors").succeeded()
    old = load_model()
    old.preparation = replace(old.preparation, version=1)
    save_model(old, "first.safetensors")
    call("enroll", "references", "old.safetensors", "--model=first.safetensors").succeeded()
    shutil.rmtree("references")
    stored = json.loads(json.dumps(expected).replace("references/", ""))
    assert answers("saved.safetensors", "query.png") == stored
    model = finished_run / "model.safetensors"
    result = call("predict", "old.safetensors", "query.png", "--json", "--model", model)
    other = result.succeeded().records
    assert "prepared by version 1, and this model has version 4" in result.err
    assert other[0]["label"] == "c01" and other[0]["score"] != expected[0]["score"]


def test_verify():
    assert call("verify", "query.png", "references/c01/0.png").out.startswith("same")
    assert call("verify", "query.png", "references/c02/0.png").out.startswith("different")
    call("verify", "query.png", "absent.png").failed(1, "absent.png")


def test_calibrate_reaches_its_rate_on_new_classes():
    for character in range(120):
        for drawer in range(3):
            folder = "fit" if character < 60 else "known" if character < 80 else "unknown"
            path = Path(folder, f"{character}/{drawer}.png")
            path.parent.mkdir(parents=True, exist_ok=True)
            if folder != "known" or not drawer:
                draw_glyph(200, character, drawer).save(path)
    result = call("calibrate", "fit", "mine.safetensors", "--false-accept", "20%").succeeded()
    assert 10 < float(re.search(r"held out of the fit, ([\d.]+)%", result.out)[1]) < 30
    found = answers("known", "unknown", "--model", "mine.safetensors", "--false-accept", 0.2)
    assert 0.05 < np.mean([record["known"] for record in found]) < 0.35
    assert load_model("mine.safetensors").calibration != load_model().calibration


def test_calibrate_on_a_few_pictures_keeps_the_cautious_thresholds_and_says_so():
    printed = call("calibrate", "references", "m.safetensors").succeeded().out
    assert "too few to tell" in printed and "more cautious" in printed
    before, after = (load_model(name).calibration for name in ("pretrained", "m.safetensors"))
    assert after.scale != before.scale
    for classes in (1, 3, 20):
        old, new = ((own.threshold(classes) - own.offset) / own.scale for own in (before, after))
        assert new >= old - 1e-3


@pytest.mark.parametrize(
    "arguments",
    [
        "predict references query.png --html query.png",
        "predict references query.png --html references/c00/0.png",
        "enroll references references/c00/0.png",
        "enroll references model.safetensors --model ./model.safetensors",
        "calibrate references model.safetensors --model model.safetensors",
        "export model.safetensors --model model.safetensors",
    ],
)
def test_an_input_is_never_overwritten(finished_run, arguments):
    shutil.copy(finished_run / "model.safetensors", ".")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    call(*arguments.split()).failed(2, "never overwritten")
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


@pytest.mark.parametrize(
    "arguments",
    [
        "predict references query.png --html photo.jpg",
        "enroll references photo.jpg",
        "enroll references model.safetensors",
        "calibrate references photo.jpg",
        "calibrate references enrolled",
        "export enrolled",
    ],
)
def test_no_file_of_another_kind_is_overwritten(arguments):
    save_glyph("photo.jpg", 0)
    save_model(tiny_model(), "model.safetensors")
    call("enroll", "references", "enrolled", "--model=model.safetensors").succeeded()
    before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    call(*arguments.split()).failed(2, "never overwritten")
    assert {path: path.read_bytes() for path in before} == before


def test_a_command_replaces_its_own_output_and_calibrate_keeps_references():
    save_model(tiny_model(), "model.safetensors")
    for _ in range(2):
        call("enroll", "references", "enrolled", "--model=model.safetensors").succeeded()
        call("calibrate", "references", "calibrated", "--model=enrolled").succeeded()
        assert answers("calibrated", "references/c01/0.png", "--html=page")[0]["label"] == "c01"


def little_space():
    sys.dont_write_bytecode = True  # Python would keep a cut-off .pyc
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))


def test_a_full_disk_leaves_the_old_file():
    call("enroll", "references", "saved.safetensors").succeeded()
    old = Path("saved.safetensors").read_bytes()
    result = twincaps("enroll", "references", "saved.safetensors", prepare=little_space)
    result.failed(1, "Cannot write saved.safetensors")
    assert Path("saved.safetensors").read_bytes() == old and not list(Path().glob(".*partial*"))


@pytest.mark.parametrize(
    ("arguments", "code", "phrase"),
    [
        ("absent query.png", 1, "There is no absent"),
        ("query.png query.png", 1, "query.png is a picture"),
        ("references query.png --top 0", 2, "from 1 up"),
        ("references query.png --false-accept 5", 2, "between 0 and 1"),
        ("references query.png --device cuda:7", 2, "no usable device"),
        ("references query.png --json --csv", 2, "not allowed with"),
    ],
)
def test_wrong_usage_is_explained(arguments, code, phrase):
    call("predict", *arguments.split()).failed(code, phrase)


def as_on_windows():
    for module, name in [(os, "killpg"), (os, "setsid"), (signal, "SIGPIPE"), (signal, "SIGUSR2")]:
        delattr(module, name)
    sys.stdout.reconfigure(encoding="cp1252", newline="\r\n")


def test_using_a_model_needs_no_posix_call_and_writes_utf8():
    save_glyph("references/אלף.png", 9)
    asked = ("predict", "references", "references/אלף.png", "--csv", "--html=page.html")
    result = twincaps(*asked, prepare=as_on_windows).succeeded()
    assert result.out.splitlines()[1].startswith("references/אלף.png,אלף,")
    assert "אלף" in Path("page.html").read_text("utf-8")
