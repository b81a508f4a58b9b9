"""Bring in an alphabet or a reader that a workspace, `enroll` or `learn` has written."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from twincaps.books.reading.reader import ReaderState, is_reader, load_reader
from twincaps.books.workspace.alphabet import stored_picture
from twincaps.books.workspace.changes.classes import as_label, begin_class
from twincaps.books.workspace.changes.collecting import Collector, Given, as_file
from twincaps.books.workspace.storage.records import GivenReader, Meaning, Reference
from twincaps.books.writing.glyphs import Glyph
from twincaps.errors import ImageError, TwincapsError
from twincaps.images.decoding import encoded
from twincaps.images.planes import bounds
from twincaps.models.model_file import load_contents
from twincaps.models.references import References

LARGEST = 1000  # pixels: of a picture that is drawn again from what an alphabet keeps of it


@dataclass(frozen=True)
class Importer:
    collector: Collector

    def add(self, name: str, file: bytes) -> list[str]:
        with as_file("the file", file) as path:
            if is_reader(path):
                return self._add_reader(name, file, load_reader(path))
            model, references, _ = load_contents(path, trust=False)
        if not references or model.preparation.kind != "ink":
            raise TwincapsError("it holds no alphabet. Give one that was exported or enrolled.")
        meanings = {label: references.meanings.get(label, "") for label in references.labels}
        return self.collector.add_all(name, _pictures(references), meanings)

    def _add_reader(self, name: str, file: bytes, state: ReaderState) -> list[str]:
        """Each class that has a picture joins the alphabet, where it can be renamed or deleted."""
        workspace, book, pictures = self.collector.workspace, state.book, {}
        for label, glyphs in zip(book.labels, state.training_set.glyphs, strict=True):
            try:
                drawn = encoded(_of_glyph(glyphs[0], book.direction == "ttb"))
                pictures[as_label(label)] = stored_picture(drawn, self.collector.preparation)
            except (IndexError, ImageError):
                continue
        with workspace.change(f"add {name}", gesture=self.collector.gesture) as change:
            stored, contents = workspace.folder.keep(file), change.contents
            if stored in contents.readers:
                return [f"{name} is in the workspace already."]
            for older in contents.readers.values():
                change.remove(older)
                change.notes.append(f"{name} takes the place of the reader that you added before.")
            numbers = {label: change.keep(picture) for label, picture in pictures.items()}
            for label, number in numbers.items():
                begin_class(change, label)
                change.put(Reference(number, label, name, None))
                if label in book.meanings and label not in contents.classes:
                    change.put(Meaning(label, book.meanings[label]))
            change.put(GivenReader(stored, numbers))
            if state.lacks:
                change.notes.append(f"{name} comes without its lines, so it learns on from yours.")
        return change.notes


def _pictures(references: References) -> list[Given]:
    """Each at the size and the place that it had, as far as its file kept them."""
    found = []
    for label, pixels, place in zip(
        references.labels, references.pixels, references.places, strict=True
    ):
        ink = Image.fromarray(pixels[0][bounds(pixels[0] > pixels.max() // 4)])
        has_size = bool(min(place[2:4] - place[:2]) > 0)
        # No smaller than its pixels, which would blur them.
        scale = max(1, max(ink.size) / max(place[2:4] - place[:2])) if has_size else 1
        scale = min(scale, LARGEST / max(1, *place[4:]))
        place = place * scale if has_size else np.r_[0, 0, ink.size, ink.size]
        left, top, right, bottom, width, height = np.rint(place).astype(int).tolist()
        margin = max(ink.size) // 4 + 2
        picture = Image.new("L", (max(width, right) + 2 * margin, max(height, bottom) + 2 * margin))
        picture.paste(
            ink.resize((max(1, right - left), max(1, bottom - top))), (left + margin, top + margin)
        )
        file = encoded(ImageOps.invert(picture))
        found.append(Given(label, file, float(scale) if has_size else None))
    return found


def _of_glyph(glyph: Glyph, is_transposed: bool) -> Image.Image:
    picture = glyph.picture.transpose(Image.Transpose.TRANSPOSE) if is_transposed else glyph.picture
    return ImageOps.invert(ImageOps.expand(picture, max(picture.size) // 4 + 2))
