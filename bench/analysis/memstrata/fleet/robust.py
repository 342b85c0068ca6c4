"""Statistics that a few bad nodes cannot move."""

from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# Of one test over a whole fleet whose noise is normal.
EXPECTED_FALSE_ALARMS = 0.02
# So few values can agree by luck.
FEW = 20


class Scatter(NamedTuple):
    deviation: float
    freedom: int


def scatter_of(values: Floats) -> Scatter:
    """The standard deviation of the values that the median absolute deviation finds plausible."""
    if len(values) < 2:
        return Scatter(0, 0)
    distances = np.abs(values - np.median(values))
    kept = distances[distances <= 3.5 * 1.4826 * np.median(distances)]
    return Scatter(float(np.sqrt(np.sum(kept**2) / max(len(kept) - 1, 1))), len(values) - 1)


def usual_deviation(scatters: list[Scatter]) -> float:
    return median([one.deviation for one in scatters if one.freedom > 0] or [0])


def trusted(scatter: Scatter, usual: float) -> float:
    """The deviation; of few values, at least the usual one of their group."""
    return max(scatter.deviation, usual if scatter.freedom < FEW else 0, 1e-9)


def critical(scatter: Scatter, tests: int) -> float:
    """How many deviations chance can reach, among so many tests."""
    return float(-stdtrit(max(scatter.freedom, 1), EXPECTED_FALSE_ALARMS / max(tests, 10)))


def quantiles_by(keys: Indices, values: Floats, share: float) -> Floats:
    """For each key from 0 up, none of which is missing."""
    counts = np.bincount(keys)
    ordered, starts = values[np.lexsort((values, keys))], np.cumsum(counts) - counts
    place = share * (counts - 1)
    below, above = (ordered[starts + end(place).astype(np.intp)] for end in (np.floor, np.ceil))
    quantiles: Floats = below + (above - below) * (place % 1)
    return quantiles
