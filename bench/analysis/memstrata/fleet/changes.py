"""Whether a series of figures has fallen, in one step or little by little."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .robust import Floats, Indices

LEAST_RUNS = 3


class Changes(NamedTuple):
    """For each series, the step or drift that fits it best."""

    score: Floats  # in standard deviations; above 0 for a loss
    place: Indices  # the first run after a step, or the last before a drift
    is_step: NDArray[np.bool_]
    before: Floats  # the level until then
    size: Floats  # the loss by the last run


def without_spikes(merits: Floats, deviation: float) -> Floats:
    """One run that lies far from both of its neighbours is no change."""
    middle = np.median([merits[:, :-2], merits[:, 1:-1], merits[:, 2:]], axis=0)
    calm = merits.copy()
    np.copyto(calm[:, 1:-1], middle, where=np.abs(merits[:, 1:-1] - middle) > 4 * deviation)
    return calm


def from_each_on(values: Floats) -> Floats:
    """The sums from each column to the last."""
    return np.cumsum(values[:, ::-1], axis=1)[:, ::-1]


def find_changes(times: Floats, merits: Floats, deviation: float) -> Changes:
    """Fits a level followed by x times a loss, by least squares, for every place of the change.

    For a step x is 1 from that place on, and for a drift the time since. A row is one series, and
    its times rise.
    """
    rows, runs = merits.shape
    calm = without_spikes(merits, deviation)
    mean = calm.mean(axis=1)
    y = calm - mean[:, None]
    t = (times - times[:, -1:]) / (times[:, -1:] - times[:, :1])
    left = np.broadcast_to(np.arange(runs, 0, -1.0), y.shape)
    sum_y, sum_t = from_each_on(y), from_each_on(t)
    # Steps, then drifts.
    x = np.hstack([left, sum_t - left * t])
    xx = np.hstack([left, from_each_on(t * t) - 2 * t * sum_t + left * t * t])
    xy = np.hstack([sum_y, from_each_on(t * y) - t * sum_y])
    variation = np.maximum(xx - x * x / runs, 1e-12)
    scores = -xy / np.sqrt(variation) / deviation
    # One fast first run is no level, and fewer than three runs are no drift.
    scores[:, :2] = scores[:, -3:] = -np.inf
    best = np.arange(rows), scores.argmax(axis=1)
    place, is_step, slope = best[1] % runs, best[1] < runs, -xy[best] / variation[best]
    size = slope * np.where(is_step, 1, -t[best[0], place])
    return Changes(scores[best], place, is_step, mean + slope * x[best] / runs, size)
