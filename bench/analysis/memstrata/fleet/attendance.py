"""Which devices still report, and which have been replaced."""

import math
import time
from collections.abc import Iterator
from itertools import pairwise
from statistics import median, median_low

import numpy as np

from ..results import grouped
from .readings import DAY, LONG_AGO, Fleet, Visit
from .verdict import Silence

SWAP = 3600  # the least that changing a device takes


class Attendance:
    def __init__(self, fleet: Fleet) -> None:
        self.devices = fleet.devices
        self.times: list[list[float]] = [[] for _ in fleet.devices]
        latest: dict[int, Visit] = {}
        for visit in sorted(fleet.visits, key=lambda visit: visit.time):
            self.times[visit.device].append(visit.time)
            latest[visit.device] = visit
        self.last = np.array([times[-1] for times in self.times])
        self.by_host = grouped(range(len(fleet.devices)), lambda one: fleet.devices[one].host)
        self.last_reports = {
            host: float(self.last[own].max()) for host, own in sorted(self.by_host.items())
        }
        self.replaced: set[int] = set()
        hosts = grouped(latest.values(), lambda v: (self.devices[v.device].host, v.kind.backend))
        for visits in hosts.values():
            self.replaced.update(self.superseded(visits))
        gpus = (visit for visit in latest.values() if self.devices[visit.device].has_uuid)
        for visits in grouped(gpus, lambda visit: (visit.kind.model, visit.kind.host_cpu)).values():
            self.replaced.update(self.surplus([visit.device for visit in visits]))

    def superseded(self, latest: list[Visit]) -> Iterator[int]:
        """Of one host's devices, those whose place another has taken."""
        runs = (self.times[visit.device] for visit in latest)
        # When the newest device came that has stayed for more than a day.
        settled = max(
            (times[0] for times in runs if times[-1] - times[0] > DAY / 2), default=-math.inf
        )
        jobs = {
            visit.kind.ranks_per_host: visit.time for visit in sorted(latest, key=lambda v: v.time)
        }
        for visit in latest:
            least = max(visit.kind.ranks_per_host, 2)
            whole_job = any(ranks >= least and last > visit.time for ranks, last in jobs.items())
            if visit.time < settled - SWAP or (
                whole_job and not self.devices[visit.device].has_uuid
            ):
                yield visit.device

    def surplus(self, gpus: list[int]) -> Iterator[int]:
        """A GPU was replaced if it left before another came, and its host now has one too many."""
        hosts = grouped(gpus, lambda one: self.devices[one].host).values()
        usual = median_low(map(len, hosts))
        for own in hosts:
            newest = max(self.times[one][0] for one in own)
            gone = [one for one in own if self.last[one] < newest - SWAP]
            yield from sorted(gone, key=lambda one: self.last[one])[: max(len(own) - usual, 0)]

    def present(self) -> float:
        """Not today, since the files may be old; nor what a few clocks that run ahead say."""
        reports = self.last_reports.values()
        tomorrow = time.time() + DAY
        past = [report for report in reports if report <= tomorrow]
        return max(past if 2 * len(past) > len(reports) else reports)

    def silent(self, days: float | None) -> list[Silence]:
        now = self.present()
        gaps = [[b - a for a, b in pairwise(times) if b - a > DAY / 2] for times in self.times]
        last_gaps = [own[-1] for own in gaps if own]
        if days is None and not last_gaps:
            return []
        usual = float(np.quantile(last_gaps or [0], 0.9))

        def is_late(device: int) -> bool:
            own = median(gaps[device]) if len(gaps[device]) > 1 else 0
            limit = max(min(1.5 * usual, LONG_AGO), 1.5 * own, 2 * DAY)
            return now - self.times[device][-1] > (limit if days is None else days * DAY)

        found = []
        for host, own in self.by_host.items():
            late = [one for one in own if is_late(one)]
            if len(late) == len(own):
                found.append(Silence(host, "", self.last_reports[host]))
                continue
            found += [
                Silence(host, self.devices[one].name, self.times[one][-1])
                for one in late
                if self.devices[one].has_uuid and one not in self.replaced
            ]
        return sorted(found, key=lambda one: (one.since, one.host))
