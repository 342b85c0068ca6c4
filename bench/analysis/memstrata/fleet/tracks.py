"""One case's readings in one group, ordered by device and date."""

import math
from collections.abc import Iterator

import numpy as np

from .changes import LEAST_RUNS
from .readings import DAY, Series
from .robust import Floats, Indices, quantiles_by, scatter_of

# With fewer, what they have in common could be the fault of one.
LEAST_HOSTS_FOR_TREND = 5


def periods_of(times: Floats, least: float) -> Indices:
    """Joins days into periods of at least so many readings, and gives each reading's period."""
    _, days, counts = np.unique(times // DAY, return_inverse=True, return_counts=True)
    periods, period, held = [], 0, 0
    for count in counts:
        periods.append(period)
        held += count
        if held >= least:
            period, held = period + 1, 0
    numbers: Indices = np.minimum(periods, max(period - 1, 0))[days]
    return numbers


class Track:
    """A merit is the logarithm of a figure, signed so that more is better."""

    def __init__(self, series: Series, devices: Indices, times: Floats, hosts: int) -> None:
        """`devices` and `times` are by visit."""
        self.case, self.errors = series.case, series.errors
        self.sign = 1 if series.case.higher_is_better else -1
        visits = np.asarray(series.visits, dtype=np.intp)
        order = np.lexsort((times[visits], devices[visits]))
        # A copy of a file is no second run.
        by_device, by_time = devices[visits[order]], times[visits[order]]
        order = order[np.append((np.diff(by_device) != 0) | (np.diff(by_time) != 0), True)]
        self.visit = visits[order]
        self.device, self.time = devices[self.visit], times[self.visit]
        self.value = np.asarray(series.values)[order]
        self.waited = np.asarray(series.waits)[order]
        self.throttle_reasons = np.asarray(series.throttle_reasons)[order]
        self.latest = np.flatnonzero(np.append(np.diff(self.device) != 0, True))
        self.own_merit: Floats = self.sign * np.log(self.value)
        self.merit = self.own_merit.copy()  # as of now: less the group's trend since
        self.calm = np.flatnonzero(np.isfinite(self.merit) & (self.waited == 0))

        self.trend_times, self.trend = np.zeros(0), np.zeros(0)
        if hosts >= LEAST_HOSTS_FOR_TREND and len(self.calm) > 0:
            self.remove_trend()
        same = np.diff(self.device[self.calm]) == 0
        self.run_to_run = scatter_of(np.diff(self.merit[self.calm])[same] / math.sqrt(2))

    def remove_trend(self) -> None:
        """A loss is the group's only if nine in ten have it, since their first runs."""
        merits, times = self.merit[self.calm], self.time[self.calm]
        _, starts, owners = np.unique(
            self.device[self.calm], return_index=True, return_inverse=True
        )
        periods = periods_of(times, max(LEAST_HOSTS_FOR_TREND, len(self.latest) / 2))
        changes = merits - merits[starts][owners]
        # The median, unless a tenth lie above it by more than noise.
        middle = quantiles_by(periods, changes, 0.5)
        noise = scatter_of(np.diff(merits)[np.diff(owners) == 0]).deviation
        trend = np.maximum(middle, quantiles_by(periods, changes, 0.9) - 3 * noise)
        self.trend_times, self.trend = quantiles_by(periods, times, 0.5), trend - trend[-1]
        self.merit[self.calm] -= self.trend[periods]

    def figure(self, merit: float) -> float:
        return math.exp(min(self.sign * merit, 700))

    def tolerated(self, share: float) -> float:
        """The loss of merit by which a rate falls, or a time rises, by that share."""
        if self.sign < 0:
            return math.log1p(share)
        return -math.log1p(-share) if share < 1 else math.inf

    def of_device(self, device: int) -> slice:
        first, end = np.searchsorted(self.device, [device, device + 1])
        return slice(first, end)

    def histories(self) -> Iterator[Indices]:
        """The places of the undisturbed readings, as tables with a row for each device."""
        _, starts, counts = np.unique(self.device[self.calm], return_index=True, return_counts=True)
        for runs in np.unique(counts[counts >= LEAST_RUNS]):
            yield self.calm[starts[counts == runs, None] + np.arange(runs)]
