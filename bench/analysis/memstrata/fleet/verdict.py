"""What was found in a fleet. Every format reads this."""

from dataclasses import dataclass, field
from enum import Enum

from ..results import Case
from .hardware import Device, Kind
from .parts import Part
from .robust import Floats, Indices
from .tracks import Track


class Test(Enum):
    FAILED = "failed"
    BASELINE = "baseline"
    GROUP = "group"
    STEP = "step"
    DRIFT = "drift"
    MISSING = "missing"


@dataclass(frozen=True)
class Finding:
    device: int
    case: Case
    test: Test
    time: float
    loss: float = 0  # of merit
    value: float | None = None
    expected: float | None = None
    since: float | None = None  # the first run after a step, or the last before a drift
    message: str = ""
    track: Track | None = None
    place: int = 0  # of the reading in the track
    earlier: int | None = None  # the place of the last reading before a change

    @property
    def change(self) -> float | None:
        return self.value / self.expected - 1 if self.value and self.expected else None


@dataclass(frozen=True)
class Suspect:
    device: Device
    kind: Kind
    part: Part
    findings: list[Finding]  # the one to show first, then the others from the worst down
    settings: list[str]  # that could explain it


@dataclass(frozen=True)
class Standing:
    """How the devices of a group last did in one case."""

    track: Track
    devices: Indices
    merits: Floats
    middle: float
    limit: float | None  # the loss beyond which one is a suspect; None if they are too few


@dataclass(frozen=True)
class Peers:
    kind: Kind
    devices: list[int]
    standings: list[Standing]


@dataclass(frozen=True)
class Silence:
    host: str
    device: str  # empty if the whole host is silent
    since: float


@dataclass
class Verdict:
    files: int
    devices: list[Device]
    last_reports: dict[str, float]  # by host
    left_out: list[str] = field(default_factory=list)  # why, for each file
    groups: list[Peers] = field(default_factory=list)
    judged: set[int] = field(default_factory=set)  # the devices on which a test could decide
    suspects: list[Suspect] = field(default_factory=list)  # the worst first
    silent: list[Silence] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def suspect_hosts(self) -> list[str]:
        return list(dict.fromkeys(one.device.host for one in self.suspects))

    @property
    def judged_hosts(self) -> set[str]:
        return {self.devices[device].host for device in self.judged}
