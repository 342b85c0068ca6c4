"""Which devices still report, and which have been replaced."""

from itertools import pairwise
from statistics import median, median_low

import numpy as np

from ..results import grouped
from .readings import DAY, Fleet
from .verdict import Silence


class Attendance:
    def __init__(self, fleet: Fleet) -> None:
        self.devices = fleet.devices
        self.times: list[list[float]] = [[] for _ in fleet.devices]
        for visit in fleet.visits:
            self.times[visit.device].append(visit.time)
        for times in self.times:
            times.sort()
        self.last = np.array([times[-1] for times in self.times])
        self.by_host = grouped(range(len(fleet.devices)), lambda one: fleet.devices[one].host)
        self.last_reports = {
            host: float(self.last[own].max()) for host, own in sorted(self.by_host.items())
        }
        self.replaced = {
            device for group in fleet.groups.values() for device in self.surplus(list(group.latest))
        }

    def surplus(self, devices: list[int]) -> list[int]:
        """A GPU was replaced if it left before another came, and its host now has one too many."""
        hosts = grouped(devices, lambda one: self.devices[one].host).values()
        usual, found = median_low(map(len, hosts)), []
        for own in hosts:
            newest = max(self.times[one][0] for one in own)
            gone = [one for one in own if self.last[one] < newest - DAY / 2]
            found += sorted(gone, key=lambda one: self.last[one])[: max(len(own) - usual, 0)]
        return found

    def silent(self, days: float | None) -> list[Silence]:
        # Neither today's date, since files may be old, nor the newest, since a clock may be wrong.
        now = float(np.quantile(list(self.last_reports.values()), 0.9, method="higher"))
        gaps = [[b - a for a, b in pairwise(times) if b - a > DAY / 2] for times in self.times]
        last_gaps = [own[-1] for own in gaps if own]
        if days is None and not last_gaps:
            return []
        usual = float(np.quantile(last_gaps or [0], 0.9))

        def is_late(device: int) -> bool:
            own = median(gaps[device]) if len(gaps[device]) > 1 else 0
            limit = max(1.5 * usual, 1.5 * own, 2 * DAY) if days is None else days * DAY
            return now - self.times[device][-1] > limit

        found = []
        for host, own in self.by_host.items():
            late = [one for one in own if is_late(one)]
            if len(late) == len(own):
                found.append(Silence(host, "", self.last_reports[host]))
                continue
            found += [
                Silence(host, self.devices[one].name, self.times[one][-1])
                for one in late
                if self.devices[one].is_gpu and one not in self.replaced
            ]
        return sorted(found, key=lambda one: (one.since, one.host))
