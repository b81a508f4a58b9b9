"""Self-contained HTML pages. Every value is escaped, and every picture is inside the file."""

import base64

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from twincaps.images.decoding import encoded

_templates = Environment(
    loader=PackageLoader("twincaps.reporting"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)


def as_picture(pixels: np.ndarray) -> Image.Image:
    """(height, width, channels)."""
    return Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)


def image_address(content: bytes, kind: str = "PNG") -> str:
    return f"data:image/{kind.lower()};base64," + base64.b64encode(content).decode()


def picture_address(picture: Image.Image, kind: str = "PNG") -> str:
    return image_address(encoded(picture, kind), kind)


def web_page(template: str, **values: object) -> str:
    return _templates.get_template(template).render(values)
