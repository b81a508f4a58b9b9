"""A reference's picture as a workspace keeps it: the file, a thumbnail, and its prepared pixels."""

import json
from dataclasses import asdict

import numpy as np
from PIL import ImageOps

from twincaps.books.workspace.storage.records import Picture
from twincaps.images.decoding import encoded, opened
from twincaps.images.preparation import Pixels, Places, Preparation
from twincaps.images.shades import for_display

THUMBNAIL = 128


def stored_picture(file: bytes, preparation: Preparation) -> Picture:
    with opened(file) as pages:
        picture = pages[0]()
    pixels, place = preparation.with_place(picture)
    left, top, right, bottom = place[:4]
    margin = max(right - left, bottom - top) // 8
    starts = max(0, left - margin), max(0, top - margin)
    ends = min(picture.width, right + margin), min(picture.height, bottom + margin)
    thumbnail = ImageOps.contain(for_display(picture.crop(starts + ends)), (THUMBNAIL, THUMBNAIL))
    return Picture(
        _name(preparation), pixels.tobytes(), json.dumps(place), encoded(thumbnail), file
    )


def prepared(picture: Picture, preparation: Preparation) -> tuple[Pixels, Places]:
    """Afresh, if it was stored for a model with another preparation."""
    if picture.preparation != _name(preparation):
        picture = stored_picture(picture.file, preparation)
    pixels = np.frombuffer(picture.pixels, np.uint8).reshape(preparation.shape)
    return pixels, np.array(json.loads(picture.place), np.int32)


def _name(preparation: Preparation) -> str:
    return json.dumps(asdict(preparation))
