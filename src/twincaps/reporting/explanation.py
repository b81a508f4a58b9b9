"""An explanation as a page."""

import io
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import ConnectionPatch

from twincaps.recognition.explaining import CellMatches, Explanation, Routes
from twincaps.reporting.html import image_address, web_page
from twincaps.reporting.report import PAPER_STYLE

SHOWN_CAPSULES = 4
FOR_AND_AGAINST = "RdBu"
SIDES = ("A", "B")


def explanation_page(found: Explanation, names: Sequence[str], model: str) -> str:
    with matplotlib.rc_context(PAPER_STYLE | {"axes.grid": False}):  # type: ignore[arg-type]
        figures = {"places": _places(found)}
        if found.matches:
            figures["matches"] = _matches(found.pictures, found.matches)
        if routes := found.routes:
            figures["feeds"] = _feeds(found.pictures, routes)
            if routes.couplings.shape[1] > 1:
                figures["couplings"] = _couplings(routes)
        addresses = {name: _address(figure) for name, figure in figures.items()}
    title = f"{names[0]} and {names[1]}"
    return web_page("explanation.html", title=title, found=found, model=model, figures=addresses)


def _places(found: Explanation) -> Figure:
    figure = Figure(figsize=(7.5, 3.3), layout="constrained")
    scale = CenteredNorm(halfrange=max(float(np.abs(found.maps).max()), 1e-6))
    panels = figure.subplots(1, 2)
    for axes, name, picture, own in zip(panels, SIDES, found.pictures, found.maps, strict=True):
        _picture(axes, picture, name)
        cover = picture[0] / 255 if len(picture) == 1 else np.abs(own) / scale.halfrange * 0.8
        shown = axes.imshow(own, FOR_AND_AGAINST, scale, alpha=cover, interpolation="nearest")
    bar = figure.colorbar(matplotlib.cm.ScalarMappable(scale, shown.cmap), ax=panels, shrink=0.8)
    bar.set_label("against a match   ←   →   for a match")
    return figure


def _matches(pictures: np.ndarray, matches: CellMatches) -> Figure:
    figure = Figure(figsize=(7.5, 3.3), layout="constrained")
    panels, scale = figure.subplots(1, 2), Normalize(0, 1)
    for axes, name, picture in zip(panels, SIDES, pictures, strict=True):
        _picture(axes, picture, name, strength=0.35)
    marks = np.argwhere(pictures[0].max(0) >= pictures[0].max() / 2)
    has_ink = np.unique([np.square(matches.ours - mark).sum(1).argmin() for mark in marks])
    for cell in has_ink:
        colour = colormaps["viridis_r"](scale(matches.strengths[cell]))
        ends = tuple(matches.ours[cell, ::-1]), tuple(matches.theirs[cell, ::-1])
        line = ConnectionPatch(
            *ends,
            panels[0].transData,
            panels[1].transData,
            color=colour,
            linewidth=0.8,
            connectionstyle="arc3,rad=-0.12",
            in_layout=False,
        )
        figure.add_artist(line)
        for axes, end in zip(panels, ends, strict=True):
            axes.plot(*end, "o", color=colour, markersize=5)
    bar = figure.colorbar(matplotlib.cm.ScalarMappable(scale, "viridis_r"), ax=panels, shrink=0.8)
    bar.set_label("how well they match")
    return figure


def _feeds(pictures: np.ndarray, routes: Routes) -> Figure:
    count = min(SHOWN_CAPSULES, len(routes.capsules))
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    panels = figure.subplots(2, count, squeeze=False)
    scale = CenteredNorm(halfrange=max(float(np.abs(routes.feeds[:, :count]).max()), 1e-6))
    for (side, place), axes in np.ndenumerate(panels):
        _picture(axes, pictures[side], "")
        extent = axes.images[0].get_extent()
        shown = axes.imshow(routes.feeds[side, place], "PiYG", scale, alpha=0.7, extent=extent)
        axes.set_xlabel(f"{SIDES[side]}: length {routes.lengths[side, place]:.2g}")
        if not side:
            title = (
                f"Capsule {routes.capsules[place] + 1}\ndiffers by {routes.differences[place]:.2g}"
            )
            axes.set_title(title, fontsize="medium")
    figure.colorbar(shown, ax=panels, shrink=0.8, label="what a place adds to the capsule")
    return figure


def _couplings(routes: Routes) -> Figure:
    figure = Figure(figsize=(7.5, 2.6), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, name, rounds in zip(panels, SIDES, routes.couplings, strict=True):
        for number, largest in enumerate(rounds, 1):
            axes.plot(np.linspace(0, 100, len(largest)), np.sort(largest), label=f"round {number}")
        axes.set(
            title=name,
            xlabel="Input capsules, in order (%)",
            ylim=(0, 1.05 * routes.couplings.max()),
        )
    panels[0].set_ylabel("Its largest coupling")
    panels[0].legend()
    return figure


def _picture(axes: Axes, picture: np.ndarray, title: str, strength: float = 1.0) -> None:
    if len(picture) == 1:
        axes.imshow(picture[0], "Greys", vmin=0, vmax=255 / strength, interpolation="nearest")
    else:
        axes.imshow(picture.transpose(1, 2, 0))
    axes.set(title=title, xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color="0.8")


def _address(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=160)
    return image_address(content.getvalue())
