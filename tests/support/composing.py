"""Pages and charts whose every symbol and box is known."""

from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFont, ImageOps

FONTS = Path(matplotlib.get_data_path(), "fonts/ttf")
SANS, SERIF = FONTS / "DejaVuSans.ttf", FONTS / "DejaVuSerif.ttf"
TYPED = ["a boat to bed", "be a bat at tea", "to do a bad deed", "dote a bet", "toad ate oat"]
UNSEEN = "a debt to a bee\n"


def trimmed(picture):
    grey = picture.convert("L")
    return grey.crop(grey.point(lambda shade: shade < 128).getbbox())


def printed(text, font=SANS, size=40, shift=0):
    """`shift` is added to each character's advance, so that less than 0 makes them touch."""
    face, lines = ImageFont.truetype(font, size), text.splitlines()
    width = max(face.getlength(line) + shift * len(line) for line in lines)
    page = Image.new("L", (int(width) + 2 * size, int(size * (1.5 * len(lines) + 1.5))), 255)
    for row, line in enumerate(lines):
        x = size
        for character in line:
            ImageDraw.Draw(page).text(
                (x, size * (1.5 * row + 1.7)), character, 0, face, anchor="ls"
            )
            x += face.getlength(character) + shift
    return page


def typed_lines(lines, folder="typed"):
    Path(folder).mkdir(parents=True)
    for number, text in enumerate(lines):
        printed(text, SERIF, shift=1).save(f"{folder}/{number}.png")
        Path(f"{folder}/{number}.gt.txt").write_text(text + "\n", "utf-8")


def own_crop(character, font=SANS, size=40):
    return ImageOps.expand(trimmed(printed(character, font, size)), 4, 255)


def composed(lines, random, gap=(0.2, 0.45)):
    """`lines` has pictures, and None for a word space. Returns the page and each symbol's box."""
    lines = [[each and trimmed(each) for each in line] for line in lines]
    heights = [each.height for line in lines for each in line if each]
    usual, pitch = np.median(heights), int(1.3 * max(heights))
    placed = []
    for row, line in enumerate(lines):
        x = 50
        for each in line:
            if each:
                y = 50 + row * pitch + (pitch - each.height) // 2 + int(random.integers(-3, 4))
                placed.append((each, (x, y, x + each.width, y + each.height)))
            x += each.width + int(usual * random.uniform(*gap)) if each else int(usual)
    page = Image.new("L", (max(box[2] for _, box in placed) + 50, pitch * len(lines) + 100), 255)
    for each, box in placed:
        page.paste(each, box)
    return page, [box for _, box in placed]


def photographed(page, degrees, random):
    """Askew on a dark desk, in fading light, with noise."""
    sheet = ImageOps.expand(page.point(lambda shade: 50 + 0.7 * shade), 30, 228)
    scene = ImageOps.expand(sheet.rotate(degrees, Image.BICUBIC, True, fillcolor=30), 50, 30)
    shades = np.asarray(scene) * np.linspace(1, 0.6, scene.width)
    return Image.fromarray(
        (shades + random.normal(0, 3, shades.shape)).clip(0, 255).astype("uint8")
    )


def chart(pictures, captions="below", ruled=True, columns=5, title=None):
    """`captions` is below, above, beside, or None."""
    wide, high, top = 190 if captions == "beside" else 130, 140, 90
    rows = -(-len(pictures) // columns)
    sheet = Image.new("L", (columns * wide + 60, rows * high + top + 30), 255)
    pen, face = ImageDraw.Draw(sheet), ImageFont.truetype(SANS, 16)
    if title:
        pen.text((30, 15), title, 0, ImageFont.truetype(SERIF, 44))
    for place, picture in enumerate(map(trimmed, pictures)):
        x, y = 30 + wide * (place % columns), top + high * (place // columns)
        middle = y + {"below": 55, "above": 85}.get(captions, 70)
        corner = x + 65 - picture.width // 2, middle - picture.height // 2
        sheet.paste(0, corner, ImageChops.invert(picture))
        if ruled:
            pen.rectangle((x, y, x + wide, y + high), outline=0, width=2)
        if captions:
            across, down = {"below": (65, 120), "above": (65, 20), "beside": (150, 70)}[captions]
            pen.text((x + across, y + down), ["fehu", "ur", "g", "12"][place % 4], 0, face, "mm")
    return sheet
