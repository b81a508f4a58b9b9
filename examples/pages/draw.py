"""Draws this folder's chart and page: a cipher that borrows Tifinagh letters from DejaVu Sans."""

from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

HERE = Path(__file__).parent
FONT = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")
CIPHER = dict(zip("abcdefghijklmnopqrstuvwxyz", "ⴷⴱⵛⴹⴻⴼⴳⵀⵉⵊⴽⵍⵎⵏⵄⵒⵇⵔⵙⵜⵓⵖⵡⵅⵢⵣ", strict=True))
TEXT = """\
meet me at the old mill
when the evening bell rings
bring the key and a quiet horse
"""
CELL, COLUMNS = 110, 9


def chart() -> Image.Image:
    picture = Image.new("L", (COLUMNS * CELL + 41, 3 * CELL + 41), 255)
    pen = ImageDraw.Draw(picture)
    for place, (letter, symbol) in enumerate(CIPHER.items()):
        x, y = 20 + CELL * (place % COLUMNS), 20 + CELL * (place // COLUMNS)
        pen.rectangle((x, y, x + CELL, y + CELL), outline=90)
        pen.text((x + CELL / 2, y + 66), symbol, 0, ImageFont.truetype(FONT, 64), anchor="ms")
        pen.text((x + CELL / 2, y + 98), letter, 0, ImageFont.truetype(FONT, 17), anchor="ms")
    return picture


def page() -> Image.Image:
    """Each symbol leans and strays a little, and the sheet lies askew in uneven light."""
    random, ink = np.random.default_rng(0), Image.new("L", (1240, 340))
    for row, line in enumerate(TEXT.splitlines()):
        x = 50.0
        for letter in line:
            font = ImageFont.truetype(FONT, random.uniform(44, 50))
            if letter in CIPHER:
                stamp = Image.new("L", (80, 80))
                ImageDraw.Draw(stamp).text((15, 58), CIPHER[letter], 255, font, anchor="ls")
                stamp = stamp.rotate(random.normal(0, 3), Image.Resampling.BICUBIC)
                ink.paste(255, (int(x) - 15, int(40 + 90 * row + random.normal(0, 1.5))), stamp)
            x += font.getlength(CIPHER[letter]) + 3 if letter in CIPHER else 30
    ink = ink.rotate(1.2, Image.Resampling.BICUBIC).filter(ImageFilter.GaussianBlur(0.7))
    cover = np.asarray(ink)[..., None] / 255
    colour = (1 - cover) * [240, 228, 200] + cover * [60, 45, 40]
    light = np.linspace(1, 0.72, ink.width)[:, None]
    return Image.fromarray((colour * light + random.normal(0, 2, cover.shape)).astype(np.uint8))


if __name__ == "__main__":
    chart().save(HERE / "chart.png", optimize=True)
    page().save(HERE / "page.jpg", quality=80)
    (HERE / "labels.txt").write_text("".join(f"{letter}\n" for letter in CIPHER), "utf-8")
    (HERE / "page.txt").write_text(TEXT, "utf-8")
