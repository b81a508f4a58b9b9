"""One drawing, saved as people really save drawings. Each form gives (suffix, bytes)."""

import io

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from twincaps import Recognizer


def saved(image, kind="PNG", **options):
    content = io.BytesIO()
    image.save(content, kind, **options)
    return f".{kind.lower()}", content.getvalue()


def coverage(drawing, zoom=1):
    grey = drawing.convert("L").resize((drawing.width * zoom, drawing.height * zoom), Image.BICUBIC)
    return 1 - np.asarray(grey) / 255


def painted(ink, paper_colour, ink_colour):
    return np.array(paper_colour) + ink[..., None] * (np.array(ink_colour) - paper_colour)


def picture(array):
    return Image.fromarray(array.clip(0, 255).round().astype(np.uint8))


def rough_jpeg(drawing, random):
    return saved(drawing.convert("RGB"), "JPEG", quality=20)


def sideways_photo(drawing, random):
    photo = painted(coverage(drawing, 6), (214, 208, 196), (40, 42, 70))
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = picture(photo + random.normal(0, 3, photo.shape)).transpose(Image.ROTATE_90)
    return saved(photo, "JPEG", quality=85, exif=exif)


def noisy_shadow(drawing, random):
    ink = coverage(drawing, 3)
    rows, columns = np.mgrid[: len(ink), : len(ink)] / len(ink) - 0.5
    angle = random.uniform(0, 2 * np.pi)
    across = np.cos(angle) * rows + np.sin(angle) * columns - random.uniform(-0.3, 0.3)
    light = (1 - 0.45 / (1 + np.exp(-across / random.uniform(0.01, 0.15)))) * (0.9 + 0.2 * rows)
    photo = painted(ink, (230, 226, 218), (45, 45, 55)) * light[..., None]
    return saved(picture(photo + random.normal(0, 8, (*ink.shape, 1))), "JPEG", quality=80)


def on_transparency(drawing, colour):
    image = Image.new("RGBA", drawing.size, colour)
    image.putalpha(ImageOps.invert(drawing.convert("L")))
    return image


def dark_on_transparency(drawing, random):
    return saved(on_transparency(drawing, "black"))


def light_on_transparency(drawing, random):
    return saved(on_transparency(drawing, "white").convert("LA"))


def sixteen_bit(drawing, random):
    return saved(Image.fromarray((60000 - 52000 * coverage(drawing)).astype(np.uint16)))


def cmyk(drawing, random):
    return saved(drawing.convert("CMYK"), "JPEG", quality=95)


def palette(drawing, random):
    image = Image.fromarray((coverage(drawing) > 0.5).astype(np.uint8))
    image.putpalette([250, 240, 200, 20, 60, 160])
    return saved(image, "GIF")


def palette_with_transparency(drawing, random):
    image = Image.fromarray((coverage(drawing) > 0.5).astype(np.uint8))
    image.putpalette([0, 0, 0, 0, 0, 0])
    return saved(image, transparency=0)


def faint_pencil(drawing, random):
    ink = coverage(drawing, 2)
    page = painted(ink * random.uniform(0.7, 1, ink.shape), (245, 238, 215), (200, 196, 185))
    return saved(picture(page + random.normal(0, 2, (*ink.shape, 1))))


def chalk(drawing, random):
    ink = coverage(drawing, 2)
    board = painted(ink * random.uniform(0.6, 1, ink.shape), (35, 65, 50), (235, 235, 228))
    return saved(picture(board + random.normal(0, 6, (*ink.shape, 1))).filter(ImageFilter.SMOOTH))


def tight_crop(drawing, random):
    return saved(drawing.crop(ImageOps.invert(drawing.convert("L")).getbbox()))


def corner_of_page(drawing, random):
    page = Image.new("L", (1700, 2200), 255)
    page.paste(drawing.convert("L"), (1570, 30))
    return saved(page, compress_level=1)


def corner_of_scan(drawing, random):
    ink = np.zeros((1100, 850))
    ink[-115:-10, 10:115] = coverage(drawing)
    return saved(picture(235 - 190 * ink + random.normal(0, 4, ink.shape)), "JPEG", quality=85)


LOSSY = [rough_jpeg, sideways_photo, noisy_shadow, faint_pencil, chalk, tight_crop, corner_of_scan]
FORMS = [
    *LOSSY,
    *(dark_on_transparency, light_on_transparency, sixteen_bit, cmyk, palette),
    *(palette_with_transparency, corner_of_page),
]


class LabelCheck:
    """20 ways within each alphabet. What no form changes is worked out once."""

    def __init__(self, model, samples):
        self.alphabets, self.clean_labels = [], {}
        for alphabet in sorted({sample.group for sample in samples}):
            own = [sample for sample in samples if sample.group == alphabet]
            recognizer = Recognizer(model)
            for reference in [sample for sample in own if sample.drawer == 1][:20]:
                recognizer.add(reference.label, reference.read())
            labels = recognizer.labels
            queries = [sample for sample in own if sample.drawer != 1 and sample.label in labels]
            self.alphabets.append((recognizer, queries))

    def labels_kept(self, form, count=100):
        """How many drawings keep the clean file's label."""
        random, kept = np.random.default_rng(0), 0
        for recognizer, queries in self.alphabets:
            for query in random.choice(queries, count // len(self.alphabets), replace=False):
                drawing, key = Image.open(io.BytesIO(query.read())), (query.label, query.drawer)
                if key not in self.clean_labels:
                    self.clean_labels[key] = recognizer.predict(drawing)[0].label
                (changed,) = recognizer.predict([form(drawing, random)[1]])
                kept += changed.label == self.clean_labels[key]
        return kept
