"""A drawing on the kinds of paper that people have at hand. Each gives a picture."""

import io

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from tests.support.forms import picture, saved

SIDE = 360
SHADES = [(0, 0, 0), (90, 90, 90), (120, 160, 220), (220, 90, 90), (190, 190, 190)]


def on_page(drawing, random, draw_lines=None, slant=4):
    """The lines are askew and the drawing is not, so that it can be compared with its twin."""
    lines = Image.new("RGB", (3 * SIDE, 3 * SIDE), "white")
    if draw_lines:
        shade = SHADES[random.integers(len(SHADES))]
        draw_lines(ImageDraw.Draw(lines), shade, int(random.integers(2, 8)))
    lines = lines.rotate(random.uniform(-slant, slant), Image.BILINEAR)
    lines = lines.crop([SIDE // 2] * 2 + [SIDE * 5 // 2] * 2).reduce(2)
    page, size = Image.new("RGB", (SIDE, SIDE), "white"), int(random.integers(190, 250))
    place = (SIDE - size) // 2 + random.integers(-12, 13, 2)
    page.paste(drawing.convert("L").resize((size, size), Image.BICUBIC), tuple(place))
    return ImageChops.darker(page, lines)


def scanned(page, random):
    light = np.linspace(0.95, random.uniform(0.8, 0.95), page.width)[:, None]
    grain = random.normal(0, 3, (page.height, page.width, 1))
    soft = np.asarray(page.filter(ImageFilter.GaussianBlur(0.6)))
    return Image.open(io.BytesIO(saved(picture(soft * light + grain), "JPEG", quality=85)[1]))


def boxed(drawing, random):
    def lines(pen, shade, width):
        left, top, right, bottom = random.integers(215, 260, 4)
        corners = (left, top, 3 * SIDE - right, 3 * SIDE - bottom)
        pen.rounded_rectangle(corners, int(random.choice([0, 0, 30])), None, shade, width)

    return on_page(drawing, random, lines)


def rules(random, upright, dash=3 * SIDE):
    def lines(pen, shade, width):
        step = int(random.integers(60, 150) if upright else random.integers(100, 400))
        for place in range(random.integers(step), 3 * SIDE, step):
            for start in range(0, 3 * SIDE, dash + 12):
                pen.line([start, place, start + dash, place], shade, width)
            if upright:
                pen.line([place, 0, place, 3 * SIDE], shade, width)

    return lines


def ruled(drawing, random):
    return on_page(drawing, random, rules(random, upright=False))


def dashed(drawing, random):
    return on_page(drawing, random, rules(random, upright=False, dash=20))


def squared(drawing, random):
    return on_page(drawing, random, rules(random, upright=True))


def on_desk(drawing, random, page=None):
    """Dark wood or a white table, all round the sheet or along some of its sides."""
    desk, paper = [((70, 50, 35), 0.95), ((150, 110, 70), 0.95), ((250, 250, 250), 0.7)][
        random.integers(3)
    ]
    grain = random.normal(0, 1, (60, 4, 1)).repeat(9, 0).repeat(135, 1)
    scene = picture(np.array(desk) + grain * 5)
    sheet = Image.new("L", (SIDE, SIDE))
    cut = random.integers(0, 25, (4, 2))
    corners = np.abs(np.array([(0, 0), (SIDE, 0), (SIDE, SIDE), (0, SIDE)]) - cut)
    ImageDraw.Draw(sheet).polygon([tuple(corner) for corner in corners], 255)
    scene.paste(picture(np.asarray(page or on_page(drawing, random)) * paper), (90, 90), sheet)
    left, top, right, bottom = random.choice([0, 30, 120], 4, p=[0.4, 0.3, 0.3])
    return scene.crop((min(left, 30), top, 540 - right, 540 - bottom))


def ruled_on_desk(drawing, random):
    return on_desk(drawing, random, ruled(drawing, random))


def equally_bright(drawing, random):
    ink, paper = random.permutation([(255, 60, 60), (20, 170, 110), (110, 100, 235)])[:2]
    cover = 1 - np.asarray(on_page(drawing, random)) / 255
    return picture(paper + cover * (ink - paper))


KINDS = [boxed, ruled, dashed, squared, on_desk, ruled_on_desk, equally_bright]
