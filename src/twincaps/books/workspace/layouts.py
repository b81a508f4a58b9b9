"""Between a page's lines and the record that a workspace keeps of them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from PIL import Image

from twincaps.books.layout.page import Page, unlined
from twincaps.books.lines import TextLine
from twincaps.books.workspace.storage.records import Layout, LayoutLine


def layout_of(page: Page, number: int) -> Layout:
    lines = [stored_line(line, place) for place, line in enumerate(page.lines, 1)]
    for place, own in page.initials.items():
        initial = [own.baseline.tolist(), float(own.ascent), float(own.descent)]
        lines[place] = replace(lines[place], initial=initial)
    return Layout(number, page.turns, lines)


def stored_line(line: TextLine, number: int) -> LayoutLine:
    sizes = float(line.ascent), float(line.descent)
    return LayoutLine(number, line.baseline.tolist(), *sizes, int(line.region))


def text_lines(lines: Iterable[LayoutLine]) -> list[TextLine]:
    return [TextLine(np.array(x.baseline, float), x.ascent, x.descent, x.region) for x in lines]


def laid_out(picture: Image.Image, direction: str, layout: Layout) -> Page:
    initials = {
        place: TextLine(np.array(line.initial[0]), line.initial[1], line.initial[2], line.region)
        for place, line in enumerate(layout.lines)
        if line.initial
    }
    page = unlined(picture, direction, layout.turns)
    return replace(page, lines=text_lines(layout.lines), initials=initials)
