"""Find a sheet of paper that lies on something else, such as a desk."""

import numpy as np
from PIL import Image
from scipy import ndimage

from twincaps.images.planes import Mask, Plane, bounds, edge, median, noise, pen_width, reach

THUMBNAIL = 64  # the side at which areas are told from strokes
MIN_SIDE = 48  # in a smaller picture, a bold symbol with a hole looks the same
MIN_SHARE = 0.05  # of the picture
MAX_MARKED = 0.25  # of the sheet
MAX_CHALK = 0.08  # of a dark sheet's side: the widest light stroke
MIN_SURROUND = 4  # in pens: a narrower one may be a stroke


def find_sheet(grey: Plane) -> Mask | None:
    """The inside of a straight-edged area with marks on it. None if the paper fills the picture."""
    if min(grey.shape) < MIN_SIDE or not _edge_differs(grey):
        return None
    thumbnail = _resized(grey, (THUMBNAIL, THUMBNAIL), Image.Resampling.BOX)
    ground = ndimage.median_filter(thumbnail, 7, mode="nearest")
    light = ground > _dividing_shade(ground)
    middle = THUMBNAIL // 2
    # A desk along one side is as straight as the sheet, but people aim at the sheet.
    for side in sorted((light, ~light), key=lambda side: not side[middle, middle]):
        if side.mean() >= MIN_SHARE:
            areas = ndimage.label(side)[0]
            area = ndimage.binary_fill_holes(areas == np.bincount(areas[side]).argmax())
            if (
                _has_straight_edges(area)
                and _is_sharp(area, ground)
                and _is_paper(area, grey, ground)
            ):
                return _inside(area, grey)
    return None


def inside_border(grey: Plane) -> Mask | None:
    """What a scanner's dark border leaves of the picture. None if it has no such border.

    A close crop of 司 has strokes along two sides too. But they are of the symbol's own pen, and
    stand close to the rest of it.
    """
    dark = grey < (grey.min() + grey.max()) / 2
    if min(grey.shape) < MIN_SIDE or dark.mean() > 0.5 or not edge(dark, depth=1).any():
        return None
    areas = ndimage.label(dark)[0]
    sides = areas[0], areas[-1], areas[:, 0], areas[:, -1]
    numbers = [own for side in sides if (own := np.median(side)) and np.mean(side == own) > 0.9]
    border = np.isin(areas, numbers)
    marks = dark & ~np.isin(areas, edge(areas, depth=1))
    if not border.any() or not marks.any() or not _has_straight_edges(~border):
        return None
    pen, distances = pen_width(marks.astype(np.float32)), ndimage.distance_transform_edt(~border)
    is_dot = max(marks[bounds(marks)].shape) < 3 * pen
    is_thick = ndimage.distance_transform_edt(border).max() > 2 * pen
    if is_dot or not (is_thick or distances[marks].min() > MIN_SURROUND * pen):
        return None
    return np.asarray(distances > 3)  # clear of its blurred rim


def without_surround(grey: Plane, sheet: Mask) -> Plane:
    """The paper, continued to the picture's edge."""
    nearest = ndimage.distance_transform_edt(~sheet, return_distances=False, return_indices=True)
    thumbnail = _resized(grey[tuple(nearest)], (THUMBNAIL, THUMBNAIL), Image.Resampling.NEAREST)
    return np.where(sheet, grey, _resized(ndimage.median_filter(thumbnail, 7), grey.shape))


def _edge_differs(grey: Plane) -> bool:
    rim = np.sort(edge(grey, depth=1))
    height, width = grey.shape
    middle = median(grey[height // 3 : -height // 3, width // 3 : -width // 3])
    return bool(np.abs(rim[[len(rim) // 8, -len(rim) // 8]] - middle).max() > 0.1 * np.ptp(grey))


def _dividing_shade(grey: Plane) -> float:
    """Midway between the means of its two sides (Ridler and Calvard 1978)."""
    shade = grey.mean()
    for _ in range(4):
        if (light := grey > shade).any() and not light.all():
            shade = (grey[light].mean() + grey[~light].mean()) / 2
    return float(shade)


def _has_straight_edges(area: Mask) -> bool:
    """Convex, and with four corners unless the picture's edge cuts it."""
    from scipy.spatial import ConvexHull

    if area.mean() > 0.98 or not ndimage.binary_erosion(area).any():
        return False
    points = np.argwhere(area)
    hull = ConvexHull(points)
    if area.sum() < 0.97 * hull.volume:
        return False
    corners = points[hull.vertices]
    spans = corners[:, None] - corners
    diagonal = spans.reshape(-1, 2)[np.square(spans).sum(2).argmax()]
    quadrilateral = np.ptp(corners @ [diagonal[1], -diagonal[0]]) / 2
    return bool(edge(area, depth=1).any() or quadrilateral > 0.75 * hull.volume)


def _is_sharp(area: Mask, ground: Plane) -> bool:
    """Light that fades takes longer to change."""
    rim = ndimage.binary_dilation(area) & ~area
    step = np.median(ndimage.morphological_gradient(ground, 3)[rim])
    return bool(step > 0.4 * abs(np.median(ground[area]) - np.median(ground[~area])))


def _is_paper(area: Mask, grey: Plane, ground: Plane) -> bool:
    """As against a solid symbol, the counter of a bold one, or the light beside a shadow."""
    inside = _inside(area, grey)
    if inside.mean() < MIN_SHARE:
        return False
    paper, smooth = np.median(grey[inside]), ndimage.uniform_filter(grey, 2)
    deviation = np.abs(smooth - paper) * inside
    if deviation.max() <= max(7 * noise(grey[inside]), 0.03 * np.ptp(grey)):
        return False
    marks = deviation > deviation.max() / 2
    pen, side = pen_width(marks.astype(np.float32)), max(inside[bounds(inside)].shape)
    are_rules = reach(marks, inside) > 0.85 and pen < 0.04 * side
    surround = _resized((~area).astype(np.float32), grey.shape)
    if (
        marks.sum() > MAX_MARKED * inside.sum()
        or reach(marks, inside) < 0.08
        or ((marks & ndimage.binary_dilation(~inside)).any() and not are_rules)
        or pen_width(surround) < MIN_SURROUND * pen
    ):
        return False
    shade, lightest = np.median(ground[~area]), np.quantile(grey[marks], 0.9)
    are_holes = lightest > paper and pen > MAX_CHALK * side  # which a blur leaves darker than paper
    if shade > paper and (are_holes or abs(lightest - shade) < 0.1 * (shade - paper)):
        return False  # the marks are the paper, seen through a solid symbol
    if not edge(area, depth=1).any():
        return True
    # A shadow dims ink and paper alike, so the drawing may go on under it.
    floor, around = 0.15 * np.abs(grey).max(), _resized(ground, grey.shape)
    outside = _inside(~area, grey, margin=4)  # the median rounded the sheet's corners off
    beyond = np.abs(smooth - around) / (np.abs(around) + floor) * outside
    return bool(beyond.max() < 0.5 * deviation.max() / (abs(paper) + floor))


def _inside(area: Mask, grey: Plane, margin: int = 2) -> Mask:
    """At the size of `grey`, and clear of the area's blurred rim."""
    core = ndimage.binary_erosion(area, iterations=margin, border_value=1)
    return np.asarray(_resized(core.astype(np.float32), grey.shape) > 0.5)


def _resized(
    plane: Plane, shape: tuple[int, ...], way: Image.Resampling = Image.Resampling.BILINEAR
) -> Plane:
    return np.asarray(Image.fromarray(plane).resize((shape[1], shape[0]), way))
