"""Which part of a node a loss points to."""

from collections import Counter
from collections.abc import Collection, Mapping
from enum import Enum

from ..results import Case
from .hardware import Settings
from .readings import Visit

THERMAL_REASONS = 0x20 | 0x40  # NVML's slowdowns by software and by hardware


class Part(Enum):
    GPU_MEMORY = "GPU memory"
    LINK = "the link"
    SOCKET_MEMORY = "a socket's memory"
    CORES = "the clock or the caches"
    COOLING = "cooling"
    COOLING_OR_POWER = "cooling or power"
    SETTING = "a different driver or setting"
    FAILURE = "a failed case"
    ABSENCE = "a case that did not run"


def measured_by(case: Case, on_gpu: bool) -> Part:
    level = case.axes.get("level")
    if case.family == "Transfer" and case.axes.get("direction") == "d2d":
        return Part.GPU_MEMORY
    if case.family in ("Transfer", "MemoryType") or level == "host":
        return Part.LINK
    # A kernel that asks for far more than memory carries is bound by the caches.
    carried = case.counters.get("dram_bytes_per_second", 0)
    from_memory = 2 * carried > case.counters.get("bytes_per_second", 0)
    if level == "dram" or case.family == "Stream" or from_memory:
        return Part.GPU_MEMORY if on_gpu and not case.placed else Part.SOCKET_MEMORY
    return Part.CORES


class Setups:
    """How the devices of a group were last set up."""

    def __init__(self, latest: Mapping[int, Visit], suspects: Collection[int]) -> None:
        self.users = Counter(one for visit in latest.values() for one in visit.settings)
        self.suspects = Counter(one for device in suspects for one in latest[device].settings)
        self.usual = {key: value for (key, value), _ in reversed(self.users.most_common())}

    def blamed(self, now: Settings, earlier: Settings) -> list[str]:
        """Settings unlike the group's or the earlier ones, with which most are suspects."""
        found, before = [], dict(earlier)
        for key, value in now:
            if 2 * self.suspects[key, value] <= self.users[key, value]:
                continue
            if before.get(key, value) != value:
                found.append(f"{key} is {value}, and was {before[key]}")
            elif self.usual.get(key, value) != value:
                found.append(f"{key} is {value}, and most have {self.usual[key]}")
        return found
