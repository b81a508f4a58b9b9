"""Typing lines, mending a layout, and bringing both in from XML."""

import io
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.support.composing import printed, trimmed
from tests.support.serving import opened
from twincaps import learn
from twincaps.images.decoding import encoded


@pytest.fixture
def leaf(tab):
    tab.add_font("abdeot")
    tab.add_page("a boat to bed\nto be a bat\nbad at a date")
    return tab


def test_a_typed_line_stands_in_the_text_and_counts_as_checked(leaf):
    leaf.post("pages/1/lines/2/type", text="\ufeff e\u0301\t<i>ſ \r\n")
    assert leaf.text() == "a boat to bed\né <i>ſ\nbad at a date\n"
    assert leaf.get("book")["pages"] == {"1": [5, 25]}
    assert {key["text"] for key in leaf.get("palette")["keys"]} == {"é", "ſ"}
    picture = Image.open(io.BytesIO(leaf.client.get("pages/1/lines/2").content))
    assert picture.width > 3 * picture.height and picture.getextrema() == (0, 255)
    leaf.post("pages/1/lines/2/type", text=" ")
    assert leaf.text() == "a boat to bed\nto be a bat\nbad at a date\n"
    leaf.refused("5,000 characters", "pages/1/lines/2/type", text="a" * 5001)
    leaf.refused("not on the page", "pages/1/lines/9/type", text="a")


def test_the_neighbours_in_a_lines_picture_are_faded(tab):
    close = Image.new("L", (400, 220), 255)
    for row, text in enumerate(["a boat to bed", "to be a bat", "bad at a date"]):
        close.paste(trimmed(printed(text)), (50, 50 + 36 * row))
    tab.post("pages", encoded(close), name="close.png")
    darkest = np.asarray(Image.open(io.BytesIO(tab.client.get("pages/1/lines/2").content))).min(1)
    assert darkest.min() == 0 and 100 < darkest[:15].min() < 200


def test_lines_are_ordered_left_out_deleted_added_and_moved(leaf):
    first, second, third = (line["box"] for line in leaf.lines())
    leaf.post("pages/1/order", order=[(3, 1), (1, 0), (2, 0)])
    assert leaf.text() == "bad at a date\na boat to bed\nto be a bat\n"
    leaf.post("pages/1/regions/1", is_left_out=True)
    leaf.post("pages/1/lines/2/type", text="mine")
    assert leaf.post("pages/1/lines/2/delete")["notes"] == ["Its typed text went with it: mine"]
    assert leaf.text() == "a boat to bed\n"
    leaf.post(
        "pages/1/lines/1/move", start=(0, second[1] - first[1]), end=(0, second[1] - first[1])
    )
    assert leaf.text() == "to be a bat\n"
    leaf.post("pages/1/add-line", box=first)
    assert leaf.lines()[0]["box"] == first
    leaf.post("pages/1/regions/1", is_left_out=False)
    assert leaf.text() == "a boat to bed\nbad at a date\nto be a bat\n"
    leaf.refused("each of the page's lines once", "pages/1/order", order=[(1, 0)])
    leaf.refused("nothing of the line", "pages/1/lines/1/move", start=(9000, 0), end=(0, 0))
    leaf.refused("No line fits", "pages/1/add-line", box=[*third[:2], third[0] + 2, third[3]])


def test_any_work_on_lines_is_undone_and_redone(leaf):
    def state():
        return [(x["number"], x["baseline"], x["typed"], x["is_left_out"]) for x in leaf.lines()]

    paths = ["lines/{}/type", "lines/{}/move", "lines/{}/delete", "regions/0", "add-line"]
    fields = {"text": "x", "start": (0, 4), "end": (9, 0), "is_left_out": True}

    @settings(max_examples=5)
    @given(st.lists(st.tuples(st.sampled_from(paths), st.integers(1, 3)), min_size=2, max_size=3))
    def check(steps):
        states = [state()]
        for path, number in steps:
            seen = leaf.seen
            leaf.send(f"pages/1/{path.format(number)}", box=[9, 9, 200, 50], **fields)
            states += [state()] * (leaf.seen > seen)
        count = len(states) - 1
        for _ in range(count):
            leaf.post("undo")
        for expected in states[:-1]:
            assert state() == expected
            leaf.post("redo")
        assert state() == states[-1]
        for _ in range(count):
            leaf.post("undo")

    check()


@pytest.mark.parametrize("kind", ["page", "alto"])
def test_exported_xml_comes_back_with_its_lines_and_text(leaf, kind):
    leaf.post("pages/1/lines/1/type", text="<a> & ſo")
    leaf.post("pages/1/order", order=[(2, 0), (1, 1), (3, 1)])
    archive = ZipFile(io.BytesIO(leaf.client.get(f"export/{kind}").content))
    xml = archive.read(f"page.{kind}.xml")
    with opened("other") as other:
        other.refused("page.png is no page here", "layouts", xml, name="mine.xml")
        other.post("pages", archive.read("page.png"), name="scans/page.png")
        other.post("layouts", xml, name="mine.xml")
        assert other.text() == "to be a bat\n<a> & ſo\nbad at a date\n"
        assert [line["region"] for line in other.lines()] == [0, 1, 1]
        answer = other.post("layouts", xml, name="mine.xml", checked=False)
        assert "lost its 3 typed lines" in answer["notes"][0]
        assert [line["typed"] for line in other.lines()] == [None] * 3


def test_a_line_is_not_moved_into_a_region_that_is_left_out(leaf):
    leaf.post("pages/1/order", order=[(1, 0), (2, 0), (3, 1)])
    leaf.post("pages/1/regions/1", is_left_out=True)
    leaf.refused("left out", "pages/1/order", order=[(1, 0), (2, 1), (3, 1)])


def test_exported_xml_says_which_lines_a_person_has_checked(leaf):
    leaf.post("pages/1/lines/1/type", text="a boat to bed")
    symbols = [(each["box"], each["label"]) for each in leaf.lines()[1]["symbols"]]
    leaf.post("pages/1/confirm", symbols=symbols)
    ZipFile(io.BytesIO(leaf.client.get("export/page").content)).extractall("out")
    assert len(learn("out", steps=1).state.training_set.typed) == 2
