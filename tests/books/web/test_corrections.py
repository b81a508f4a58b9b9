import io
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from PIL import Image, ImageDraw

from tests.support.composing import SANS, composed, own_crop, photographed, printed
from tests.support.harness import call
from tests.support.serving import opened
from twincaps.images.decoding import encoded


@pytest.fixture
def boat(tab):
    tab.add_font("abdeot")
    tab.add_page("a boat to bed")
    return tab


def test_an_uncorrected_page_reads_as_the_command_reads_it(tab):
    photographed(printed("a boat\nto bed at ten"), 3, np.random.default_rng(0)).save("page.png")
    tab.add_font("abdeot")
    tab.post("pages", Path("page.png").read_bytes(), name="page.png")
    (page,) = call(
        "transcribe", "--quick", SANS, "--characters=abdeot", "page.png", "--json"
    ).records
    expected = [(s["label"], s["box"]) for line in page["lines"] for s in line["symbols"]]
    assert [(each["label"], each["box"]) for each in tab.symbols()] == expected


def test_a_confirmed_symbol_teaches_its_page_and_the_next(tab):
    tab.add_font("abdeot")
    tab.add_page("a toKe boKKed")
    tab.add_page("baKe a boat")
    assert "K" not in tab.labels(1) + tab.labels(2)
    assert tab.symbols()[3]["state"] == "unknown"
    tab.confirm(3, "K")
    assert (tab.labels(1), tab.labels(2)) == ("a toKe boKKed", "baKe a boat")
    assert [each["state"] for each in tab.symbols() if each["label"] == "K"] == [
        *("confirmed", "sure", "sure")
    ]
    tab.confirm(3, "k")
    assert tab.classes()["k"] == 1 and "K" not in tab.classes()


def test_a_confirmed_symbol_takes_the_alphabets_scale_so_that_size_still_tells(tab):
    tab.add_font("abdet")
    tab.add_page("a boat to bed Oat bOOt to")
    tab.confirm(2, "o")
    tab.confirm(10, "O")
    assert tab.labels() == "a boat to bed Oat bOOt to"
    Path("saved.safetensors").write_bytes(tab.client.get("export/alphabet").content)
    printed("bOat to boOt bed", size=70, shift=4).save("larger.png")
    assert (
        call("transcribe", "--quick", "saved.safetensors", "larger.png").out == "bOat to boOt bed\n"
    )


def test_what_was_confirmed_stands_against_the_model_and_outlives_its_class(boat):
    boat.confirm(1, "e")
    box = boat.boxes()[1]
    boat.add_font("b")
    boat.post("classes/delete", label="e")
    found = boat.symbols()[1]
    assert (found["box"], found["label"], found["state"]) == (box, "e", "confirmed")
    boat.refused("covers a confirmed", "pages/1/add-box", box=[box[0] - 2, 0, box[2] + 40, 200])


def test_no_ink_is_counted_twice_and_a_lost_confirmation_is_told(boat):
    boat.confirm(2, "o")
    first, (left, top, right, bottom) = boat.boxes()[1:3]
    boat.refused("covers a confirmed", "pages/1/add-box", box=[left, top, right - 9, bottom])
    answer = boat.post("pages/1/join", first=first, second=(left, top, right, bottom))
    assert answer["notes"] == ["No longer confirmed: o. Undo brings that back."]
    assert boat.post("undo") | {"box": None} == {
        **{"revision": boat.seen, "notes": [], "action": "join two boxes"},
        **{"kind": "decisions", "page": 1, "box": None, "line": None},
    }


def test_a_damaged_page_is_named_and_the_others_are_exported_under_names_that_windows_takes(boat):
    boat.add_page("to bed", name="torn.png")
    boat.add_page("a bat", name="AUX.1.png")
    scan = boat.get("workspace")["pages"][1]["scan"].split("/")[3]
    Path("work/scans", scan).write_text("damaged")
    answer = boat.client.get("export/text")
    assert answer.text == "a boat to bed\n\na bat\n" and "torn.png: " in answer.headers["left-out"]
    names = ZipFile(io.BytesIO(boat.client.get("export/alto").content)).namelist()
    assert names == ["page.png", "page.alto.xml", "_AUX.1.png", "_AUX.1.alto.xml"]


def test_pages_of_one_name_are_told_apart_and_a_direction_can_be_changed(boat):
    boat.add_page("to bed")
    assert [own["title"] for own in boat.get("workspace")["pages"]] == [
        "page.png (1)",
        "page.png (2)",
    ]
    boat.post("pages/2/direction", direction="rtl")
    assert boat.labels(2) == "deb ot"


def test_a_page_is_labelled_from_nothing(tab):
    tab.add_page("to too")
    assert tab.client.get("export/text").text == "[?][?] [?][?][?]\n"
    tab.confirm(0, "t")
    tab.confirm(1, "o")
    assert tab.labels() == "to too"


def test_boxes_are_joined_split_deleted_and_added(boat):
    boxes = boat.boxes()
    (joined,) = boat.post("pages/1/join", first=boxes[1], second=boxes[2])["boxes"]
    assert boat.boxes() == [boxes[0], joined, *boxes[3:]] and joined[::2] == [
        boxes[1][0],
        boxes[2][2],
    ]
    boat.refused("no ink", "pages/1/split", box=joined, at=joined[0])
    boat.post("pages/1/split", box=joined, at=boxes[2][0] - 2)
    assert (boat.boxes(), boat.labels()) == (boxes, "a boat to bed")
    boat.post("pages/1/delete-box", box=boxes[3])
    boat.post("pages/1/space", box=boxes[4], space=False)
    assert boat.labels().startswith("a bot") and boat.boxes() == boxes[:3] + boxes[4:]
    boat.post(
        "pages/1/add-box",
        box=[side + more for side, more in zip(boxes[3], (-3, -9, 2, 9), strict=True)],
    )
    assert (boat.boxes(), boat.labels()) == (boxes, "a boat to bed")
    boat.refused("no ink", "pages/1/add-box", box=[0, 0, 20, 20])
    boat.refused("no ink", "pages/1/confirm", symbols=[([9000, 9000, 9100, 9100], "a")])
    boat.refused("has an area", "pages/1/delete-box", box=[9, 9, 3, 3])


@pytest.mark.parametrize("direction", ["rtl", "ttb"])
def test_a_split_keeps_the_reading_order(tab, direction):
    pictures = [own_crop(each) for each in "oaeo"]
    turn = Image.Transpose.TRANSPOSE
    lines = [[each.transpose(turn) for each in pictures] if direction == "ttb" else pictures[::-1]]
    page, _ = composed(lines, np.random.default_rng(0))
    tab.add_font("aeo")
    page = page.transpose(turn) if direction == "ttb" else page
    tab.post("pages", encoded(page), name="p.png", direction=direction)
    _, first, second, _ = boxes = tab.boxes()
    (joined,) = tab.post("pages/1/join", first=first, second=second)["boxes"]
    at = first[3] + 1 if direction == "ttb" else first[0] - 1
    assert tab.post("pages/1/split", box=joined, at=at)["boxes"] == [first, second]
    assert (tab.boxes(), tab.labels()) == (boxes, "oaeo")


def test_a_box_round_faint_ink_outside_the_lines_makes_a_line(tab):
    page = printed("a boat to bed\n \n ", shift=3)
    ImageDraw.Draw(page).ellipse((60, 170, 80, 192), outline=205, width=4)
    tab.add_font("abdeot")
    tab.post("pages", encoded(page), name="page.png")
    assert len(tab.get("pages/1")["lines"]) == 1
    (box,) = tab.post("pages/1/add-box", box=[50, 160, 90, 200])["boxes"]
    tab.post("pages/1/confirm", symbols=[(box, "o")])
    assert tab.client.get("export/text").text == "a boat to bed\no\n"


def test_any_corrections_are_undone_one_by_one(boat):
    start = boat.get("pages/1"), boat.classes()
    actions = st.sampled_from(["confirm", "split", "join", "delete-box", "add-box", "space"])

    @settings(max_examples=8)
    @given(st.lists(st.tuples(actions, st.integers(0, 4)), min_size=2, max_size=4))
    def check(steps):
        before = []
        for action, place in steps:
            state, (box, after) = (boat.get("pages/1"), boat.classes()), boat.boxes()[place:][:2]
            fields = {"box": box, "first": box, "second": after, "symbols": [(box, "x")]}
            seen = boat.seen
            answer = boat.send(f"pages/1/{action}", at=sum(box[::2]) // 2, space=True, **fields)
            assert answer.status_code in (200, 400)
            before += [state] * (boat.seen > seen)
        assert before
        for page, classes in reversed(before):
            boat.post("undo")
            assert boat.boxes() == [each["box"] for each in page["lines"][0]["symbols"]]
            labels = "".join(each["label"] for each in page["lines"][0]["symbols"])
            assert boat.labels().replace(" ", "") == labels
            assert boat.classes() == classes

    check()
    assert boat.classes() == start[1]


def test_each_page_of_a_file_is_added_once_and_a_deleted_one_comes_back_corrected(tab):
    printed("a boat").save("book.tif", save_all=True, append_images=[Image.new("L", (99, 99), 255)])
    tab.add_font("abot")
    tab.post("pages", Path("book.tif").read_bytes(), name="book.tif")
    again = tab.post("pages", Path("book.tif").read_bytes(), name="again.tif")
    assert again["notes"] == ["again.tif is in the workspace already."]
    pages = tab.get("workspace")["pages"]
    assert [each["title"] for each in pages] == ["book.tif, page 1", "book.tif, page 2"]
    assert tab.symbols(2) == []
    assert Image.open(io.BytesIO(tab.client.get(pages[1]["scan"][5:]).content)).size == (99, 99)
    tab.confirm(2, "0")
    tab.post("pages/1/delete")
    assert tab.client.get("pages/1").is_client_error
    tab.post("undo")
    assert tab.labels() == "a b0at"


@pytest.mark.parametrize("kind", ["page", "alto"])
def test_the_xml_is_valid_and_names_and_labels_stay_text(real_data, kind):
    with opened() as tab:
        tab.add_font("abdeot")
        tab.add_page("a boat", name="../../..")
        tab.add_page("to bed", name="C:\\..\\x.png")
        tab.add_page("a bed", name="c:\\..\\X.png")
        for place, label in enumerate(["<b>x", "../x", "=1+1"]):
            tab.confirm(place, label)
        archive = ZipFile(io.BytesIO(tab.client.get(f"export/{kind}").content))
    assert [name for name in archive.namelist() if name.endswith("png")] == [
        *("page.png", "C__.._x.png", "c__.._X-3.png")
    ]
    tree = etree.parse(archive.open(f"page.{kind}.xml"))
    (schema,) = (real_data / "schemas").glob(f"{kind}*.xsd")
    etree.XMLSchema(file=str(schema)).assertValid(tree)
    texts = tree.xpath("//@CONTENT | //*[local-name()='Unicode']/text()")
    assert "<b>x" in texts and any(text.startswith("../x=1+1") for text in texts)
    assert [path.name for path in Path().iterdir()] == ["work"]
