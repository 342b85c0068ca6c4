"""The figures of many runs, kept in a few bytes each."""

import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import NamedTuple

from ..errors import InputError
from ..matching import without_file_names
from ..results import Case, Run, grouped, waiting_share
from .hardware import Device, Kind, Settings, processes

DAY = 86400
# A case that a device has not run for so long, as one of its delivery, no longer tells of it.
LONG_AGO = 45 * DAY
LEAST_PEERS = 3
UNKNOWN_REASON = 1 << 31  # beside NVML's reasons for throttling
DISTURBING_WAIT = 0.05  # as in bench


class Visit(NamedTuple):
    """One device's part in one run."""

    device: int
    time: float
    settings: Settings
    kind: Kind
    memory_limit: float  # the bytes that a cgroup or a ulimit left it; infinite if none did


@dataclass
class Series:
    """Every reading of one case in one group. The value of a failure is NaN."""

    case: Case
    visits: "array[int]" = field(default_factory=lambda: array("i"))
    values: "array[float]" = field(default_factory=lambda: array("d"))
    waits: "array[float]" = field(default_factory=lambda: array("f"))
    throttle_reasons: "array[int]" = field(default_factory=lambda: array("I"))
    errors: dict[int, str] = field(default_factory=dict)  # by visit


@dataclass(eq=False)
class Group:
    kind: Kind
    latest: dict[int, Visit] = field(default_factory=dict)  # by device
    series: dict[tuple[str, str], Series] = field(default_factory=dict)  # by case and figure

    def see(self, visit: Visit) -> None:
        if self.latest.setdefault(visit.device, visit).time < visit.time:
            self.latest[visit.device] = visit

    def take(self, other: "Group") -> None:
        for visit in other.latest.values():
            self.see(visit)
        for key, more in other.series.items():
            series = self.series.setdefault(key, Series(more.case))
            series.visits += more.visits
            series.values += more.values
            series.waits += more.waits
            series.throttle_reasons += more.throttle_reasons
            series.errors |= more.errors


def day_of(time: float) -> str:
    return datetime.fromtimestamp(time, timezone.utc).date().isoformat()


def time_of(run: Run) -> float:
    try:
        date = datetime.fromisoformat(run.text("date").replace("Z", "+00:00"))
        time = date.replace(tzinfo=date.tzinfo or timezone.utc).timestamp()
        day_of(time)
    except (ValueError, OverflowError):
        raise InputError(f"{run.path}: its 'date' is missing or not in ISO 8601") from None
    return time


def throttling(case: Case, ranks: int) -> list[int]:
    if case.rank_throttle_reasons:
        return [int(mask or 0) % 2**32 for mask in case.rank_throttle_reasons]
    masks = [0] * ranks
    if case.counters.get("throttled"):
        # Where a file tells only that some rank was throttled, the slowest is taken for it.
        sign = 1 if case.higher_is_better else -1
        speeds = [sign * value if value else math.inf for value in case.rank_medians] or [0]
        mask = int(case.counters.get("throttle_reasons", 0)) % 2**32
        masks[speeds.index(min(speeds))] = mask or UNKNOWN_REASON
    return masks


def readings_of(case: Case, ranks: int) -> Iterator[tuple[int, float, float, str]]:
    """Each rank's figure and the share that it waited, or NaN and why it failed."""
    errors = {one.rank.number: one.message for one in case.rank_problems if one.status != "skipped"}
    # Rank 0 writes such a row for itself when it is aborted, or stopped by a signal.
    if case.status == "failed" and not errors and case.message != "interrupted":
        errors = {0: case.message}
    for rank, message in errors.items():
        yield rank, math.nan, 0, message
    if case.status == "passed" and not case.credible:
        return
    values = case.rank_medians or ([case.median] if ranks == 1 else [])
    for rank, value in enumerate(values):
        if value and value > 0 and rank not in errors:
            waited = waiting_share(case.disturbance(rank))
            yield rank, value, min(waited, 0.9) if waited > DISTURBING_WAIT else 0, ""


class Fleet:
    def __init__(self, short_hosts: bool = False) -> None:
        self.short_hosts = short_hosts
        self.files = 0
        self.devices: list[Device] = []
        self.visits: list[Visit] = []
        self.groups: dict[Kind, Group] = {}
        self._numbers: dict[Device, int] = {}
        self._settings: dict[Settings, Settings] = {}

    def add(self, run: Run) -> None:
        """Adds all of it, or raises InputError and adds nothing."""
        time, found = time_of(run), list(processes(run, self.short_hosts))
        if not all(process.device.host for process in found):
            raise InputError(f"{run.path}: it does not name its host")
        self.files += 1
        limited = run.context.get("memory_limited") is True
        limit = run.number("device_memory_bytes") if limited else math.inf
        first, groups = len(self.visits), []
        for device, kind, settings in found:
            number = self._numbers.setdefault(device, len(self.devices))
            if number == len(self.devices):
                self.devices.append(device)
            group = self.groups.get(kind) or self.groups.setdefault(kind, Group(kind))
            shared = self._settings.setdefault(settings, settings)
            visit = Visit(number, time, shared, group.kind, limit)
            self.visits.append(visit)
            group.see(visit)
            groups.append(group)
        for case in run.cases.values():
            key, masks = (without_file_names(case.name), case.figure), throttling(case, len(found))
            for rank, value, waited, error in readings_of(case, len(found)):
                known = groups[rank].series
                series = known.get(key) or known.setdefault(key, Series(case))
                series.visits.append(first + rank)
                series.values.append(value)
                series.waits.append(waited)
                series.throttle_reasons.append(masks[rank])
                if math.isnan(value):
                    series.errors[first + rank] = error

    def join_stray_groups(self) -> None:
        """A host that only ever ran with other threads than its like, as with SMT off, is no kind
        of its own."""

        def hosts(group: Group) -> set[str]:
            return {self.devices[device].host for device in group.latest}

        kinds = grouped(self.groups.values(), lambda group: group.kind._replace(threads=0))
        for alike in kinds.values():
            usual = max(alike, key=lambda group: len(group.latest))
            many = hosts(usual)
            for group in alike:
                if len(hosts(group)) < LEAST_PEERS <= len(many) and many.isdisjoint(hosts(group)):
                    usual.take(self.groups.pop(group.kind))
