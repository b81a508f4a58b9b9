"""Figures of the embeddings: their map, and how they follow a drawing's pose."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from twincaps.formats.metrics import POSES, Findings
from twincaps.reporting.curves import heading, named
from twincaps.reporting.mistakes import as_rgb
from twincaps.reporting.runs import Series

MOST_MAPS = 6


def embedding_map(series: Sequence[Series]) -> Figure | None:
    found = {
        n: one.finished[0]
        for n, one in named(series).items()
        if "map.cells" in one.finished[0].arrays
    }
    if not (found := dict(list(found.items())[:MOST_MAPS])):
        return None
    figure = Figure(figsize=(7.5, 0.6 + 2.8 * len(found)), layout="constrained")
    for place, (name, findings) in enumerate(found.items(), 1):
        axes = figure.add_subplot(len(found), 1, place)
        axes.imshow(_mosaic(findings))
        axes.set_title(name, fontsize="medium")
        axes.axis("off")
    figure.suptitle(heading(series), fontsize="medium")
    figure.supxlabel(
        "Near pictures have near embeddings (t-SNE). A colour is a class.", fontsize="small"
    )
    return figure


def _mosaic(findings: Findings) -> np.ndarray:
    cells, names, pictures = (findings.arrays[f"map.{x}"] for x in ("cells", "classes", "pictures"))
    colours = colormaps["tab10"](np.unique(names, return_inverse=True)[1], bytes=True)[:, :3]
    side = pictures.shape[1] + 6
    mosaic = np.full((*(cells.max(0) + 1) * side, 3), 255, np.uint8)
    for (top, left), colour, picture in zip(cells * side, colours, pictures, strict=True):
        mosaic[top : top + side, left : left + side] = colour
        mosaic[top + 3 : top + side - 3, left + 3 : left + side - 3] = as_rgb(picture)
    return mosaic


def poses(series: Sequence[Series]) -> Figure | None:
    """Only if some model has capsules. The others are its controls."""
    found = {
        name: own
        for name, one in named(series).items()
        if (own := [each.arrays for each in one.finished if "poses.responses" in each.arrays])
    }
    if not any(own[0]["poses.of_capsules"] for own in found.values()):
        return None
    figure = Figure(figsize=(7.5, 3.2), layout="constrained")
    panels, keys = figure.subplots(1, len(POSES), sharey=True), []
    for place, (name, own) in enumerate(found.items()):
        responses = np.mean([arrays["poses.responses"] for arrays in own], axis=0)
        for axes, amounts, response in zip(panels, POSES.values(), responses, strict=True):
            for values, style in zip(response.T, ("-", "--"), strict=True):
                axes.plot([0, *amounts], [0, *values], style, color=f"C{place}", linewidth=1.2)
        label = name if own[0]["poses.of_capsules"] else f"{name}, in runs of 16 features"
        keys.append(Line2D([], [], color=f"C{place}", label=label))
    for axes, pose in zip(panels, POSES, strict=True):
        axes.set_xlabel(pose, fontsize="small")
    panels[0].set_ylabel("Change (another character is 1)")
    keys.append(Line2D([], [], color="k", label="length"))
    keys.append(Line2D([], [], color="k", linestyle="--", label="direction"))
    figure.suptitle(heading(series), fontsize="medium")
    figure.legend(handles=keys, loc="outside lower center", ncols=4)
    return figure
