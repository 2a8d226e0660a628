"""A hash of a figure's data and text, independent of fonts, layout and Matplotlib's version.

The committed PNG files store this digest in their metadata, so that a test can detect a stale file.
"""

import hashlib
import json

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.text import Annotation, Text
from matplotlib.ticker import FixedLocator
from PIL import Image, PngImagePlugin

DECIMALS = 8  # coarser than the floating-point differences between machines


def iter_plotted_arrays(ax):
    yield from (line.get_xydata() for line in ax.lines)
    yield from (text.xy for text in ax.texts if isinstance(text, Annotation))
    for patch in ax.patches:
        yield patch.get_patch_transform().transform(patch.get_path().vertices)
    for collection in ax.collections:
        if isinstance(collection, LineCollection | PolyCollection):
            yield from (path.vertices for path in collection.get_paths())
        else:
            yield collection.get_offsets()
    for mappable in [*ax.images, *ax.collections]:
        if (values := mappable.get_array()) is not None:
            yield values


def round_values(values):
    numbers = np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)
    return (numbers.round(DECIMALS) + 0.0).ravel().tolist()  # adding 0.0 converts -0.0 to 0.0


def list_strings(figure):
    """List all text except automatic tick labels, which depend on the layout."""
    tick_texts = set()
    fixed_tick_labels = []
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        tick_texts |= set(axis.findobj(Text)) - {axis.label}
        if isinstance(axis.get_major_locator(), FixedLocator):
            locations = list(axis.get_majorticklocs())
            fixed_tick_labels += axis.get_major_formatter().format_ticks(locations)
    strings = [text.get_text() for text in figure.findobj(Text) if text not in tick_texts]
    return [*filter(None, strings), *fixed_tick_labels]


def compute_digest(figure):
    """Return the SHA-256 of a figure's rounded data and its text."""
    axes = [ax for ax in figure.axes if ax.get_label() != "<colorbar>"]
    numbers = [[round_values(values) for values in iter_plotted_arrays(ax)] for ax in axes]
    return hashlib.sha256(json.dumps([numbers, list_strings(figure)]).encode()).hexdigest()


def wrap_savefig(savefig):
    """Return a `Figure.savefig` that stores the figure's digest in each PNG file."""

    def save_with_digest(figure, path, **options):
        if str(path).endswith(".png"):
            options["metadata"] = {"Digest": compute_digest(figure)}
        savefig(figure, path, **options)

    return save_with_digest


def save_digest_only(figure, path, **options):
    """Replace `Figure.savefig`: write a one-pixel PNG with the digest, or another empty file."""
    if path.suffix == ".png":
        metadata = PngImagePlugin.PngInfo()
        metadata.add_text("Digest", compute_digest(figure))
        Image.new("1", (1, 1)).save(path, pnginfo=metadata)
    else:
        path.touch()
