"""PAGE 2019-07-15 and ALTO 4.3, with what kraken and eScriptorium need to import them."""

import re
from datetime import UTC, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from twincaps.pages.records import Transcription, box_round

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

_templates = Environment(
    loader=PackageLoader("twincaps.pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def as_xml(kind: str, page: Transcription, picture: str, direction: str, joint: str) -> str:
    """`kind` is page or alto. `joint` stands between the symbols of a word."""
    text = _templates.get_template(f"{kind}.xml").render(
        page=page,
        picture=picture,
        direction=direction,
        joint=joint,
        box_round=box_round,
        symbols=[symbol for line in page.lines for symbol in line.symbols],
        now=datetime.now(UTC).isoformat(timespec="seconds"),
    )
    return NOT_IN_XML.sub("\ufffd", text)
