"""Label the points of a scatter plot, without overlaps."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from fairfs.plots._style import GREY

FONT_SIZE = 8
# These lengths are in typographic points.
LABEL_DISTANCES = (7, 16, 28, 42, 58, 76, 96)
LABEL_PADDING = 1.5
MARKER_RADIUS = 4
LABEL_ANGLES = np.radians([45, 135, -45, -135, 20, 160, -20, -160, 70, 110, -70, -110])


def annotate_points(ax: Axes, points: np.ndarray, labels: Sequence[str]) -> None:
    """Label the first ``len(labels)`` of `points`, each at the nearest free position.

    A position is free if it is inside `ax`, and overlaps no point or earlier label. A label without
    a free position is omitted. The figure must be otherwise complete, so that its layout is final.
    """
    ax.figure.draw_without_rendering()  # type: ignore[union-attr]
    pixels_per_point = ax.figure.dpi / 72
    centers = ax.transData.transform(points)
    radius = MARKER_RADIUS * pixels_per_point
    occupied = [Bbox([center - radius, center + radius]) for center in centers]
    for point, center, text in zip(points, centers, labels, strict=False):
        annotation = ax.annotate(
            text,
            point,
            xytext=(0, 0),
            textcoords="offset points",
            size=FONT_SIZE,
            ha="center",
            va="center",
            in_layout=False,
            bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.5},
        )
        text_size = np.array(annotation.get_window_extent().size)
        half_size = text_size / 2 + LABEL_PADDING * pixels_per_point
        for distance, angle in product(LABEL_DISTANCES, LABEL_ANGLES):
            direction = np.array([np.cos(angle), np.sin(angle)]).round(6)
            anchor_offset = distance * pixels_per_point * direction
            offset = anchor_offset + np.sign(direction) * half_size
            box = Bbox([center + offset - half_size, center + offset + half_size])
            is_inside = ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max)
            if is_inside and not box.count_overlaps(occupied):
                annotation.set_position(offset / pixels_per_point)
                occupied.append(box)
                leader = ax.transData.inverted().transform([center, center + anchor_offset])
                ax.plot(*leader.T, color=GREY, linewidth=0.5, scalex=False, scaley=False)
                break
        else:
            annotation.remove()
