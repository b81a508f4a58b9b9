"""PAGE and ALTO, in both directions. The rules are those of kraken, eScriptorium and OCR-D."""

import json
from pathlib import Path

import numpy as np
import pytest
from lxml import etree
from matplotlib.path import Path as Polygon
from PIL import ExifTags, Image

from tests.support.composing import SANS, own_crop, printed, trimmed
from tests.support.harness import call

FONT = (SANS, "--characters=abdeot")
TEXT = "a boat to bed\nto a bad debate"
LOCATION = "{http://www.w3.org/2001/XMLSchema-instance}schemaLocation"
SCHEMAS = {
    "page": "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15/pagecontent.xsd",
    "alto": "http://www.loc.gov/standards/alto/v4/alto.xsd",
}


def exported(name, *arguments, references=FONT):
    call(
        "transcribe", "--quick", *references, name, "--out=.", "--page-xml", "--alto", *arguments
    ).succeeded()
    return {kind: etree.parse(f"{Path(name).stem}.{kind}.xml").getroot() for kind in SCHEMAS}


def points(text):
    return np.array(text.replace(",", " ").split(), int).reshape(-1, 2)


def outline(element):
    return points(element.find("{*}Coords").get("points"))


def holds(polygon, inner):
    shape = Polygon(polygon)
    return (shape.contains_points(inner, radius=1) | shape.contains_points(inner, radius=-1)).all()


def text(element):
    return element.findtext("{*}TextEquiv/{*}Unicode")


def columns():
    page = Image.new("L", (200, 330), 255)
    for column, word in enumerate(["boated", "debate"]):
        for row, letter in enumerate(word):
            symbol = own_crop(letter)
            page.paste(symbol, (135 - 75 * column - symbol.width // 2, 25 + 46 * row))
    return page


@pytest.mark.parametrize(
    ("degrees", "direction"), [(0, "ltr"), (7, "ltr"), (-4, "rtl"), (3, "ttb")]
)
def test_each_part_lies_in_its_parent_and_in_the_picture_and_spells_its_text(degrees, direction):
    upright = columns() if direction == "ttb" else printed(TEXT)
    picture = trimmed(upright.rotate(degrees, Image.BICUBIC, True, fillcolor=255))
    picture.save("page.png")
    roots = exported("page.png", f"--direction={direction}")
    for kind, root in roots.items():
        assert root.get(LOCATION).split() == [root.nsmap[None], SCHEMAS[kind]]
        paths = np.concatenate(
            [points(own) for own in root.xpath("//@points|//@POINTS|//@BASELINE")]
        )
        assert paths.min() >= 0 and (paths < picture.size).all()
    page = roots["page"]
    assert len(page.findall(".//{*}TextLine")) == 2
    for part in page.iter("{*}TextLine", "{*}Word", "{*}Glyph"):
        assert holds(outline(part.getparent()), outline(part))
    for line in page.iter("{*}TextLine"):
        assert holds(outline(line), points(line.find("{*}Baseline").get("points")))
        assert text(line) == " ".join(map(text, line.iter("{*}Word")))
    for word in page.iter("{*}Word"):
        assert text(word) == "".join(map(text, word.iter("{*}Glyph")))


def test_the_text_is_the_best_reading_with_no_marks_of_doubt():
    printed("a boat ж to bed").save("page.png")
    roots = exported("page.png")
    assert "?]" in Path("page.txt").read_text()
    assert all(b"?]" not in etree.tostring(root) for root in roots.values())


def test_words_of_named_symbols_survive():
    Path("signs").mkdir()
    for name in ("ansuz", "berkanan", "othala", "tiwaz"):
        own_crop(name[0]).save(f"signs/{name}.png")
    printed("at boat", shift=2).save("page.png")
    roots, words = (
        exported("page.png", references=["signs"]),
        ["ansuz·tiwaz", "berkanan·othala·ansuz·tiwaz"],
    )
    assert text(roots["page"].find(".//{*}TextLine")).split() == words
    assert roots["alto"].xpath("//*[local-name()='String']/@CONTENT") == words


@pytest.mark.parametrize("form", ["turned", "32 bits", "float"])
def test_the_xml_names_a_picture_that_any_program_shows_as_we_read_it(form):
    picture = printed(TEXT)
    if form == "turned":
        (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
        picture.rotate(90, expand=True).save(name := "page.png", exif=exif)
    else:
        shades = np.asarray(picture)
        deep = shades.astype(np.int32) << 20 if form == "32 bits" else shades / np.float32(255)
        Image.fromarray(deep).save(name := "page.tif")
    named = exported(name)["page"].find("{*}Page").get("imageFilename")
    np.testing.assert_allclose(np.asarray(Image.open(named), int), picture, atol=1)


@pytest.mark.parametrize("kind", SCHEMAS)
def test_a_files_lines_and_their_order_are_used_as_they_are(kind):
    printed(TEXT + "\ndate").save("page.png")
    call("segment", "page.png", "--out=.", "--page-xml", "--alto").succeeded()
    tree = etree.parse(f"page.{kind}.xml")
    first, second, third = tree.iter("{*}TextLine")
    second.addnext(first)
    third.getparent().remove(third)
    tree.write("mine.xml")
    (page,) = call("transcribe", "--quick", *FONT, "mine.xml", "--json").succeeded().records
    assert [line["text"] for line in page["lines"]] == TEXT.splitlines()[::-1]
    assert (
        page["lines"][0]["baseline"]
        == json.loads(Path("page.json").read_text())["lines"][1]["baseline"]
    )
    call("discover", "mine.xml", "--out=kinds").succeeded()
    assert len(list(Path("kinds").glob("*/*.png"))) == len("".join(TEXT.split()))


def test_another_programs_files_serve():
    """Transkribus keeps its XML below the pictures. Old ALTO has only boxes, in its own units."""
    (picture := printed(TEXT)).save("scan.png")
    Path("page").mkdir()
    regions = "".join(
        f'<TextRegion id="{name}"><TextLine><Baseline points="400,{y} 40,{y}"/></TextLine>'
        "</TextRegion>"
        for name, y in {"b": 128, "a": 68}.items()
    )
    order = (
        '<RegionRefIndexed index="10" regionRef="b"/><RegionRefIndexed index="9" regionRef="a"/>'
    )
    Path("page/scan.xml").write_text(
        f'<PcGts xmlns="urn:old"><Page imageFilename="C:\\Ålesund\\scan.png"><ReadingOrder>'
        f"<OrderedGroup>{order}</OrderedGroup></ReadingOrder>{regions}</Page></PcGts>",
        "utf-16",
    )
    lines = "".join(f'<TextLine HPOS="80" VPOS="{y}" WIDTH="720" HEIGHT="88"/>' for y in (70, 190))
    size = f'WIDTH="{2 * picture.width}" HEIGHT="{2 * picture.height}"'
    Path("scan.xml").write_text(f"<alto><Page {size}><TextBlock>{lines}</TextBlock></Page></alto>")
    for given in ("page", "scan.xml"):
        assert call("transcribe", "--quick", *FONT, given).succeeded().out == TEXT + "\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<PcGts><Page imageFilename="gone.png"/></PcGts>', "its picture gone.png is missing"),
        ('<PcGts><Page imageFilename="other/hidden.png"/></PcGts>', "hidden.png is missing"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "other/hidden.png">]><PcGts>&e;</PcGts>', "entities"),
        ('<!DOCTYPE a [<!ENTITY e "ha"><!ENTITY f "&e;&e;">]><PcGts>&f;</PcGts>', "entities"),
        ("<html/>", "neither PAGE XML nor ALTO"),
        ("<PcGts><Page>", "damaged"),
        ('<alto><Page><TextLine BASELINE="1 2 3"/></Page></alto>', "damaged"),
        ('<PcGts><Page imageFilename="a.png" imageWidth="9" imageHeight="99"/></PcGts>', "turned"),
    ],
)
def test_bad_xml_is_named_with_its_cause(content, cause):
    Path("other").mkdir()
    for name in ("other/hidden.png", "a.png"):
        printed(TEXT).save(name)
    Path("page.xml").write_text(content)
    call("segment", "page.xml").failed(1, "page.xml", cause)


def test_columns_from_the_top_come_back_from_a_file_as_they_were_read():
    columns().save("page.png")
    exported("page.png", "--direction=ttb")
    for given in ("page.png", "page.page.xml", "page.alto.xml"):
        found = call("transcribe", "--quick", *FONT, given, "--direction=ttb").succeeded().out
        assert found.replace(" ", "") == "boated\ndebate\n"
    call("segment", "page.alto.xml").failed(1, "Give the direction ttb")
