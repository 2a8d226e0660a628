"""Synthetic repeats with a known effect of the weight."""

import pandas as pd

from fairfs.analysis import CELL


def make_decreasing_repeats(n_repeats, weights=(0.0, 1.0)):
    keys = [["d"], ["GaussianNB"], ["statistical_parity"], weights, range(n_repeats)]
    repeats = pd.MultiIndex.from_product(keys, names=[*CELL, "repeat"]).to_frame(index=False)
    return repeats.assign(
        unfairness=0.5 - 0.3 * repeats["unfairness_weight"] + repeats["repeat"] / 50
    )
