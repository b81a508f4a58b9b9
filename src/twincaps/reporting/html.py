"""Self-contained HTML pages. Every value is escaped, and every picture is inside the file."""

import base64
from functools import cache

import numpy as np
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from PIL import Image

from twincaps.images.decoding import encoded


def as_picture(pixels: np.ndarray) -> Image.Image:
    """(height, width, channels)."""
    return Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)


def image_address(content: bytes, kind: str = "PNG") -> str:
    return f"data:image/{kind.lower()};base64," + base64.b64encode(content).decode()


def picture_address(picture: Image.Image, kind: str = "PNG") -> str:
    return image_address(encoded(picture, kind), kind)


def web_page(template: str, package: str = "twincaps.reporting", /, **values: object) -> str:
    """The template lies in the package's `templates`, and may extend base.html."""
    return _templates(package).get_template(template).render(values)


@cache
def _templates(package: str) -> Environment:
    loader = ChoiceLoader([PackageLoader(package), PackageLoader("twincaps.reporting")])
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
