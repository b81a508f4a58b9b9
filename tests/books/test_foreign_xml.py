"""PAGE and ALTO as other programs write them. The text is taken from what a reader has learnt."""

from pathlib import Path

import pytest
from lxml import etree

from tests.support.composing import SANS, printed
from tests.support.harness import ROOT, call
from twincaps import learn

FONT = (SANS, "--characters=abdeot")
TEXTS = ["a boat to bed", "to be a bat", "bad at a date"]
PICTURE = printed("\n".join(TEXTS))
BOXES = [(35, 32 + 60 * row, 320, 80 + 60 * row) for row in range(3)]


@pytest.fixture(autouse=True)
def picture():
    PICTURE.save("p.png")


def equivalent(text, more=""):
    return f"<TextEquiv {more}><Unicode>{text}</Unicode></TextEquiv>"


def page_line(row, inside="", more="", box=None):
    left, top, right, bottom = box or BOXES[row]
    points = f"{left},{top} {right},{top} {right},{bottom} {left},{bottom}"
    return f'<TextLine id="l{row}" {more}><Coords points="{points}"/>{inside}</TextLine>'


def page(body, name="p.png", path="p.xml", picture=PICTURE):
    size = f'imageWidth="{picture.width}" imageHeight="{picture.height}"'
    Path(path).write_text(f'<PcGts><Page imageFilename="{name}" {size}>{body}</Page></PcGts>')
    return path


def region(*lines, name="r"):
    return f'<TextRegion id="{name}">{"".join(lines)}</TextRegion>'


def alto_line(row, inside="", scale=1):
    left, top, right, bottom = (scale * side for side in BOXES[row])
    place = f'HPOS="{left}" VPOS="{top}" WIDTH="{right - left}" HEIGHT="{bottom - top}"'
    return f'<TextLine ID="l{row}" {place}>{inside}</TextLine>'


def alto(body, before="", size=""):
    Path("p.xml").write_text(f"<alto>{before}<Layout><Page {size}>{body}</Page></Layout></alto>")
    return "p.xml"


def string(text, left=0, width=0):
    place = f'HPOS="{left}" VPOS="32" WIDTH="{width}" HEIGHT="48"' if width else ""
    return f'<String CONTENT="{text}" {place}/>'


def learnt_texts(*sources, **options):
    return sorted(line.text for line in learn(sources, steps=1, **options).state.training_set.typed)


def read(path):
    return call("transcribe", "--quick", *FONT, path).succeeded().out.splitlines()


def test_the_lowest_index_wins_and_one_with_none_comes_last():
    readings = equivalent("o boot to bod") + equivalent("e beat", 'index="1"')
    line = page_line(0, readings + equivalent(TEXTS[0], 'index="0"'))
    assert learnt_texts(page(region(line))) == TEXTS[:1]


def test_text_that_is_only_on_glyphs_is_read():
    glyphs = ("".join(f"<Glyph>{equivalent(x)}</Glyph>" for x in word) for word in TEXTS[0].split())
    line = page_line(0, "".join(f"<Word>{word}</Word>" for word in glyphs))
    assert learnt_texts(page(region(line))) == TEXTS[:1]


@pytest.mark.parametrize(
    "inside",
    [
        f"{string('a')}<SP/>{string('boat')}{string(',')}<SP/>{string('to')}<SP/>{string('be')}",
        string("a", 40, 22)
        + string("boat", 78, 86)
        + string(",", 166, 8)
        + string("to", 190, 40)
        + string("be", 246, 48),
        string("a", 40, 38)
        + string("boat", 78, 86)
        + string(",", 164, 26)
        + string("to", 190, 56)
        + string("be", 246, 48),
    ],
    ids=["SP", "gaps", "boxes that touch"],
)
def test_altos_text_is_as_printed(inside):
    line = alto_line(0, inside + '<HYP CONTENT="&#173;"/>')
    assert learnt_texts(alto(f"<TextBlock>{line}</TextBlock>")) == ["a boat, to be-"]


@pytest.mark.parametrize("kind", ["page", "alto"])
@pytest.mark.parametrize("release", ["this", "0.2.0"])
def test_our_own_reading_is_no_truth_until_someone_changes_or_confirms_it(kind, release):
    if release == "this":
        printed("a boat\nto bed").save("leaf.png")
        call(
            "transcribe", "--quick", *FONT, "leaf.png", "--out=.", "--page-xml", "--alto"
        ).succeeded()
    else:
        for name in ("leaf.png", f"leaf.{kind}.xml"):
            Path(name).write_bytes(
                (ROOT / "tests/books/fixtures/output_record/v1" / name).read_bytes()
            )
    xml = Path(f"leaf.{kind}.xml")
    call("learn", xml, "--steps=1", "--out=out").failed(1, "nobody has changed", "--checked")
    assert learnt_texts(xml, checked=True) == ["a boat", "to bed"]
    xml.write_text(xml.read_text().replace("boat", "beat"))
    assert learnt_texts(xml) == ["a beat"]
    tree = etree.parse(xml)
    last = tree.findall(".//{*}TextLine")[-1]
    last.set("CS", "true") if kind == "alto" else last.find("{*}TextEquiv").set("index", "0")
    tree.write(xml)
    assert learnt_texts(xml) == ["a beat", "to bed"]


def ordered(*names):
    members = (f'<RegionRefIndexed index="{n}" regionRef="{x}"/>' for n, x in enumerate(names))
    return f"<ReadingOrder><OrderedGroup>{''.join(members)}</OrderedGroup></ReadingOrder>"


def referred(*names):
    members = "".join(f'<ElementRef REF="{name}"/>' for name in names)
    return f"<ReadingOrder><OrderedGroup>{members}</OrderedGroup></ReadingOrder>"


ORDERS = {
    "TableRegion": lambda: page(
        ordered("t", "r")
        + region(page_line(0), page_line(1))
        + f'<TableRegion id="t">{region(page_line(2), name="cell")}</TableRegion>'
    ),
    "index": lambda: page(
        region(*(page_line(row, more=f'index="{(row + 1) % 3}"') for row in range(3)))
    ),
    "ComposedBlock": lambda: alto(
        f'<TextBlock ID="b">{alto_line(0)}{alto_line(1)}</TextBlock>'
        f'<ComposedBlock ID="c"><TextBlock>{alto_line(2)}</TextBlock></ComposedBlock>',
        referred("c", "b"),
    ),
    "ElementRef": lambda: alto(
        f"<TextBlock>{''.join(map(alto_line, range(3)))}</TextBlock>", referred("l2", "l0", "l1")
    ),
}


@pytest.mark.parametrize("way", ORDERS)
def test_the_reading_order_is_followed(way):
    assert read(ORDERS[way]()) == [TEXTS[2], *TEXTS[:2]]


@pytest.mark.parametrize("lost", [(0, 0.06), (0.06, 0.06)], ids=["one side", "two sides"])
def test_a_cropped_picture_is_refused_and_a_rescaled_one_is_read(lost):
    whole, boxes = (
        printed("\n".join(TEXTS * 5)),
        [(35, 32 + 60 * n, 320, 80 + 60 * n) for n in range(15)],
    )
    xml = page(region(*(page_line(n, box=box) for n, box in enumerate(boxes))), picture=whole)
    width, height = whole.size
    whole.crop((round(lost[0] * width), round(lost[1] * height), width, height)).save("p.png")
    call("segment", xml).failed(1, "cropped")
    whole.resize((round(0.94 * width), round(0.94 * height))).save("p.png")
    assert read(xml) == TEXTS * 5


def test_a_unit_that_is_not_the_pixel_needs_the_pages_size():
    unit = "<Description><MeasurementUnit>inch1200</MeasurementUnit></Description>"
    block = f"<TextBlock>{alto_line(1, scale=4)}</TextBlock>"
    call("segment", alto(block, unit)).failed(1, "MeasurementUnit is inch1200")
    size = f'WIDTH="{4 * PICTURE.width}" HEIGHT="{4 * PICTURE.height}"'
    assert read(alto(block, unit, size)) == TEXTS[1:2]


def test_a_vertical_note_is_named_and_left_out():
    note = page_line(9, '<Baseline points="20,220 23,20"/>', box=(2, 20, 30, 220))
    xml = page(region(*map(page_line, range(3)), note))
    (found,) = call("segment", xml, "--json").succeeded().records
    assert (
        len(found["lines"]) == 3
        and "sideways" in found["warnings"][0]
        and "l9" in found["warnings"][0]
    )


def test_a_picture_is_found_in_ocr_ds_folder_and_in_another_format():
    for name in ("OCR-D-IMG", "OCR-D-GT"):
        Path(name).mkdir()
    PICTURE.save("OCR-D-IMG/x.tif")
    assert read(page(region(page_line(0)), "OCR-D-IMG/x.tif", "OCR-D-GT/y.xml")) == TEXTS[:1]
    PICTURE.save("z.jpg", quality=95)
    assert read(page(region(page_line(1)), "z.tif")) == TEXTS[1:2]


def test_xml_beside_its_picture_is_used_or_named():
    page(region(page_line(2, equivalent(TEXTS[2]))))
    assert read(".") == TEXTS[2:]
    assert "p.xml" in call("segment", ".").succeeded().err
    printed(TEXTS[0]).save("line.png")
    Path("line.gt.txt").write_text(TEXTS[0])
    assert sorted(learnt_texts(".")) == sorted([TEXTS[0], TEXTS[2]])


@pytest.mark.parametrize(("count", "phrase"), [(2001, "limit of 2,000"), (60, "cover the page")])
def test_too_many_lines_or_too_large_ones_are_refused(count, phrase):
    box = BOXES[0] if count > 2000 else (0, 0, *PICTURE.size)
    call("segment", page(region(page_line(0, box=box) * count))).failed(1, phrase)
