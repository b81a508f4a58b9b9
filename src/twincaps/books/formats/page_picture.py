"""Find the picture that a PAGE or ALTO file names, and check that it is still the same page."""

import re
from pathlib import Path, PureWindowsPath

import numpy as np
from PIL import Image

from twincaps.books.lines import grey_page
from twincaps.errors import ImageError
from twincaps.files import PathLike
from twincaps.images.listing import SUFFIXES, is_hidden

ROUNDING, SLACK = 2.0, 0.004  # by which a rescaled side may be off: pixels, or a share of it
SIDE_COMPARED, SHIFTS = 800, 25
NUDGE = 0.15  # of a line's height, by which boxes may all sit high or low
CLEARLY_BETTER = 1.25


def picture_folders(folder: Path) -> list[Path]:
    """Of XML in this folder. Transkribus keeps its own below the pictures."""
    return [folder, folder / ".."]


def page_stem(file: PathLike) -> str:
    """Our own f1.page.xml is of the page f1."""
    return re.sub(r"\.(page|alto)$", "", Path(file).stem)


def find_picture(file: Path, name: str) -> Path:
    """Near the file, since a path in someone's XML must not lead elsewhere.

    If none has the name, one that was saved in another format since will do.
    """
    named, folders = PureWindowsPath(name), picture_folders(file.parent)
    if len(named.parts) == 2 and not named.anchor and not is_hidden(group := named.parts[0]):
        # OCR-D keeps the pictures in a folder of their own, at the top of its workspace.
        tops = [x for x in folders if group.startswith("OCR-D") or (x / "mets.xml").is_file()]
        folders = [*(top / group for top in tops), *folders]
    stem = named.stem or page_stem(file)
    others = [stem + suffix for suffix in sorted({*SUFFIXES, *map(str.upper, SUFFIXES)})]
    for names in ([named.name] * bool(named.name), others):
        for path in (folder / own for folder in folders for own in names):
            if path.is_file():
                return path
    raise ImageError(
        f"its picture {named.name or stem + '.*'} is missing. Put it in the same folder as "
        f"{file.name}"
    )


def has_proportions(size: tuple[int, int], page: tuple[float, float]) -> bool:
    scales, slack = np.divide(size, page), max(SLACK, ROUNDING / min(*size, *page))
    return bool(abs(scales[0] / scales[1] - 1) <= slack)


def looks_cropped(picture: Image.Image, page: tuple[float, float], boxes: np.ndarray) -> bool:
    """Whether its writing has the pitch of the lines' boxes as they are, and not as they scale.

    A picture that lost as much of its width as of its height has the size of a rescaled one.
    """
    if not len(boxes):
        return False
    grey = grey_page(picture)
    factor = -(-max(grey.size) // SIDE_COMPARED)
    shades = np.asarray(grey.reduce(factor), float)
    # Writing is where the shade changes along the line, whatever the colours of ink and paper.
    sums = np.pad(np.abs(np.diff(shades, append=shades[:, -1:])), (1, 0)).cumsum(0).cumsum(1)

    def ink(placed: np.ndarray) -> np.ndarray:
        corners = np.rint(placed / factor).clip(0, np.tile(shades.shape[::-1], 2)).astype(int)
        left, top, right, bottom = np.moveaxis(corners, -1, 0)
        return np.asarray(
            sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        )

    def fit(placed: np.ndarray) -> float:
        """How much more the lines' middles have than their edges. Shape: (placings, lines, 4)."""
        quarter = (placed[..., 3:] - placed[..., 1:2]) / 4 * np.array([0, 1, 0, -1])
        middles = ink(placed + quarter)
        return float((2 * middles - ink(placed)).sum(-1).max())

    lost, scale = np.subtract(page, picture.size), np.divide(picture.size, page)
    shifts = np.stack(np.meshgrid(*np.linspace(0, lost, SHIFTS).T), -1).reshape(-1, 1, 2)
    nudges = np.median(boxes[:, 3] - boxes[:, 1]) * np.linspace(-NUDGE, NUDGE, 5)[:, None, None]
    scaled = (boxes + nudges * np.array([0, 1, 0, 1])) * np.tile(scale, 2)
    return fit(boxes - np.tile(shifts, 2)) > CLEARLY_BETTER * max(0.0, fit(scaled))
