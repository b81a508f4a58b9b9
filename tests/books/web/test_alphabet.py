from pathlib import Path

import pytest
from PIL import Image

from tests.support.composing import SANS, chart, own_crop
from tests.support.harness import AWKWARD, ROOT, call
from tests.support.serving import opened
from twincaps import Recognizer
from twincaps.books.web.routes.workspace import EXAMPLE
from twincaps.images.decoding import encoded

SYMBOLS = ROOT / "examples/symbols"
BLANK = encoded(Image.new("L", (50, 50), 255))


def test_the_example_is_the_readmes_and_reads_as_its_text(tab):
    for file in EXAMPLE.iterdir():
        assert file.read_bytes() == (ROOT / "examples/pages" / file.name).read_bytes()
    tab.post("example")
    assert tab.client.get("export/text").text == (ROOT / "examples/pages/page.txt").read_text()


def test_a_symbol_gets_predicts_answer_and_the_exported_alphabet_gives_it_too(tab):
    for path in sorted((SYMBOLS / "references").iterdir()):
        tab.post("alphabet/picture", path.read_bytes(), name=path.name, label=path.stem)
    Path("alphabet.safetensors").write_bytes(tab.client.get("export/alphabet").content)
    queries = [SYMBOLS / "queries" / name for name in ("photo.jpg", "unknown.png")]
    recognizer = Recognizer.load()
    recognizer.add_folder(SYMBOLS / "references")
    saved = call("predict", "alphabet.safetensors", *queries, "--json").succeeded().records
    expected = recognizer.predict(queries, top=6)
    assert [each.known for each in expected] == [True, False]
    for query, own, record in zip(queries, expected, saved, strict=True):
        answer = tab.post("try", query.read_bytes())
        assert answer["known"] == own.known == record["known"]
        assert record["score"] == pytest.approx(own.score, abs=0.01)
        found = {each["label"]: each["probability"] for each in answer["candidates"]}
        assert found == pytest.approx({m.label: m.probability for m in own.ranked}, abs=1e-3)


@pytest.mark.parametrize("name", ["float.tif", "lab.tif", "scan.pdf", "phone.avif", "exif.jpg"])
def test_any_kind_of_picture_gets_a_thumbnail_with_ink_on_light_paper(tab, name):
    tab.post("alphabet/picture", (AWKWARD / name).read_bytes(), name=name, label="odd")
    assert tab.classes() == {"odd": 1}
    Path("small.png").write_bytes(tab.client.get("pictures/1").content)
    darkest, lightest = Image.open("small.png").convert("L").getextrema()
    assert darkest < 110 and lightest > 170


def test_a_chart_is_numbered_on_from_the_last_or_takes_its_labels(tab):
    file = encoded(chart([own_crop(each, size=70) for each in "ABCDE"]))
    for _ in range(2):
        tab.post("alphabet/chart", file, name="chart.png")
    tab.post("alphabet/chart", file, name="chart.png", labels="e,d,c,b,a\r\n", direction="rtl")
    assert list(tab.classes()) == [*(f"{number:02}" for number in range(1, 11)), *"edcba"]
    nearest = tab.post("try", encoded(own_crop("B", size=70)))["candidates"][:3]
    assert {each["label"] for each in nearest} == {"02", "07", "b"}
    tab.refused("The list has 2 labels", "alphabet/chart", file, name="chart.png", labels="a b")


def test_symbols_csv_gives_texts_and_leaves_classes_out(tab):
    tab.add_font("abot")
    tab.add_page("a boat")
    table = "\ufefflabel;text;ignore\r\na;ᚨ;\r\nt;;yes\r\n".encode()
    tab.post("alphabet/meanings", table, name="symbols.csv")
    assert tab.client.get("export/text").text == "ᚨ boᚨ\n"


def test_classes_are_renamed_merged_and_deleted_and_each_is_undone(tab):
    tab.add_font("abc")
    steps = [tab.classes()]
    for path, fields, expected in [
        ("classes/edit", {"old": "a", "label": " e\u0301 "}, {"é": 1, "b": 1, "c": 1}),
        ("classes/edit", {"old": "b", "label": "c"}, {"é": 1, "c": 2}),
        ("pictures/2/delete", {}, {"é": 1, "c": 1}),
        ("classes/delete", {"label": "c"}, {"é": 1}),
    ]:
        tab.post(path, **fields)
        assert tab.classes() == expected
        steps.append(expected)
    for expected in [*steps[-2::-1], {}]:
        tab.post("undo")
        assert tab.classes() == expected
    tab.refused("nothing to undo", "undo")
    for expected in steps[:2]:
        tab.post("redo")
        assert tab.classes() == expected
    tab.add_font("z")
    tab.refused("nothing to redo", "redo")


def test_a_gesture_is_undone_and_redone_whole_and_copies_are_not_added(tab):
    tab.add_font("z")
    tab.client.params = {"gesture": "1", "action": "add the folder"}
    for label in "aba":
        file = encoded(own_crop(label))
        answer = tab.post("alphabet/picture", file, name=f"{label}.png", label=label)
    assert answer["notes"] == ["Not added again: a.png."]
    tab.client.params = {}
    assert tab.post("undo")["action"] == "add the folder" and tab.classes() == {"z": 1}
    assert tab.post("redo")["action"] == "add the folder" and list(tab.classes()) == [*"zab"]
    file = (AWKWARD / "two_pages.tif").read_bytes()
    assert "only the first" in tab.post("alphabet/picture", file, name="t", label="t")["notes"][0]


@pytest.mark.parametrize(("fields", "kept"), [({"text": "ſ"}, "ſ"), ({"ignore": True}, "")])
def test_a_deleted_classs_text_stays_with_its_confirmed_symbols_alone(tab, fields, kept):
    tab.add_font("abot")
    tab.add_page("to boat")
    tab.confirm(0, "t")
    tab.post("classes/edit", old="t", label="t", **fields)
    tab.post("classes/delete", label="t")
    tab.add_font("t")
    assert tab.text() == f"{kept}o boat\n"


def test_one_label_of_two_letters_leaves_the_other_words_as_they_were(tab):
    tab.add_font("abot")
    tab.add_page("a boaK to")
    tab.confirm(4, "th")
    assert tab.text() == "a boath to\n"
    tab.post("classes/edit", old="b", label="bb")
    assert tab.text() == "a bboath to\n"


def test_a_text_that_is_typed_with_a_merge_is_kept(tab):
    tab.add_font("ab")
    tab.post("classes/edit", old="a", label="b", text="β")
    assert [(own["label"], own["text"]) for own in tab.get("workspace")["classes"]] == [("b", "β")]


def test_an_exported_alphabet_comes_back_with_its_texts_and_its_sizes(tab):
    tab.add_font("abtoO")
    tab.post("classes/edit", old="a", label="a", text="α")
    with opened("other") as other:
        other.post("alphabet/exported", tab.client.get("export/alphabet").content, name="a")
        other.add_page("bOat to boOt")
        assert other.text() == "bOαt to boOt\n"


def test_bad_input_is_refused_with_its_cause_and_changes_nothing(tab):
    picture, font = encoded(own_crop("a")), SANS.read_bytes()
    tab.refused("alphabet is empty", "try", picture)
    tab.add_font("ab")
    for phrase, path, file, fields in [
        ("not an image", "alphabet/picture", b"words", {"name": "a.png", "label": "a"}),
        ("damaged or cut off", "alphabet/picture", picture[:-60], {"name": "a.png", "label": "a"}),
        ("blank", "alphabet/drawing", BLANK, {"label": "a"}),
        ("blank", "try", BLANK, {}),
        ("cannot be empty", "alphabet/drawing", picture, {"label": " "}),
        ("control character", "alphabet/drawing", picture, {"label": "a\nb"}),
        ("200 characters", "alphabet/drawing", picture, {"label": "a" * 201}),
        ("Is it a chart?", "alphabet/chart", BLANK, {"name": "a.png"}),
        ("Cannot read the font", "alphabet/font", picture, {"name": "a.ttf", "characters": "a"}),
        ("U+4E2D", "alphabet/font", font, {"name": "a.ttf", "characters": "c中"}),
        ("characters to take", "alphabet/font", font, {"name": "a.ttf"}),
        ("symbols.csv has no header", "alphabet/meanings", b"a,b", {"name": "x.csv"}),
        ("the file", "alphabet/exported", picture, {"name": "a.safetensors"}),
        ("neither PAGE XML nor ALTO", "layouts", b"<a/>", {"name": "a.xml"}),
        ("no class 'z'", "classes/edit", None, {"old": "z", "label": "y"}),
        ("label: Field required", "classes/delete", None, {}),
        ("not an image", "pages", b"", {"name": "a.png"}),
        ("direction", "pages", picture, {"name": "a.png", "direction": "up"}),
    ]:
        tab.refused(phrase, path, file, **fields)
    for path in ("pictures/9", f"pictures/{2**70}", "pages/1", "export/text", "export/pdf"):
        assert tab.client.get(path).is_client_error
