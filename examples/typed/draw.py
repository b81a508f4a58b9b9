"""Draws this folder's lines and pages, in the joined-up font that it is given.

python draw.py DancingScript-Regular.otf
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

HERE = Path(__file__).parent
TYPED = """\
we left the harbour on the first of may, with a fair wind
and provisions for six weeks. the crew were in good heart,
but the cook complained of the quality of the biscuit.
on the sixth day a heavy squall took away our jib, and
the boy at the wheel was very nearly washed overboard.
we lay to for a dozen hours, wet through and frozen.
by morning the sky had cleared, and a line of low hills
lay just ahead of us, quite blue in the haze. we kept
the lead going, and found mud at eleven fathoms.
the mate, who knows this coast, expects a quick passage.
"""
PAGES = (
    """\
the next evening we came to anchor in a quiet bay.
some fishermen rowed out to sell us eggs and lemons,
and told us of a spring of sweet water behind the village.
""",
    """\
we filled our casks, mended the jib, and sailed again
before dawn. the wind has since gone round to the west,
so we hope to be home by the end of june.
""",
)


def written(text: str, font: ImageFont.FreeTypeFont, random: np.random.Generator) -> Image.Image:
    lines = text.splitlines()
    size = round(max(map(font.getlength, lines))) + 40, 56 * len(lines) + 16
    page = Image.new("L", size, 235)
    for row, line in enumerate(lines):
        ImageDraw.Draw(page).text((20, 46 + 56 * row), line, 40, font, anchor="ls")
    noise = random.normal(0, 3, size[::-1])
    return Image.fromarray((np.asarray(page) + noise).clip(0, 255).astype(np.uint8))


if __name__ == "__main__":
    hand, generator = ImageFont.truetype(sys.argv[1], 40), np.random.default_rng(0)
    named = [(f"lines/{n:02}", ".gt.txt", x) for n, x in enumerate(TYPED.splitlines(True), 1)]
    named += [(f"book/{n}", ".txt", text) for n, text in enumerate(PAGES, 1)]
    for name, suffix, text in named:
        written(text, hand, generator).save(HERE / f"{name}.jpg", quality=60)
        (HERE / f"{name}{suffix}").write_text(text, "utf-8")
