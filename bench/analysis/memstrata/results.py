"""A run and its cases, with the repetitions of each folded into one."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Literal, NamedTuple, TypeVar

from .errors import printable

Value = int | str
Setting = tuple[tuple[str, Value], ...]  # some axes, with their values
Status = Literal["passed", "failed", "skipped"]
FLAGS = {
    "disturbed": "other work ran on its cores, or on its GPU, during the timing",
    "narrow_link": "the GPU's link had less than its full width or generation",
    "narrow_vectors": "the kernel was compiled for narrower vectors than the CPU has",
    "like_next_level": "the figure is no better than the next level's, and may be of that one",
    "throttled": "power or heat held the clock down during the timing",
    "energy_throttled": "power or heat held the clock down while energy was measured",
    "unsteady": "power or temperature had not settled",
    "meters_disagree": "the energy counter and the power sensor disagree",
    "below_noise": "the energy, or the marginal energy, is no larger than its uncertainty",
    "shrunk_into_cache": "the case shrank to fit the memory, so a cache holds part of it",
    "above_peak": "the figure exceeds the hardware's limit, so it is wrong",
}
PLACEABLE = "Bandwidth", "Latency", "Stream"
PLACE_AXES = "space", "threads", "cpu_node", "memory_node"

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
MOST_NOISE = 1.5  # as in bench --expect: no noise lets a worse factor pass


def text_of(facts: Mapping[str, object], key: str) -> str:
    value = facts.get(key)
    return value if isinstance(value, str) else ""


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


class Unit(NamedTuple):
    scale: float  # of a counter, to give `symbol`
    symbol: str


def waiting_share(counters: dict[str, float]) -> float:
    """Other processes on a GPU take their turns, as other threads do on a core."""
    others = max(counters.get("other_processes", 0), 0)
    return max(counters.get("core_wait_fraction", 0), others / (others + 1))


@dataclass(frozen=True)
class Rank:
    number: int
    host: str
    device: str
    facts: Mapping[str, object] = field(default_factory=dict, compare=False)  # its whole entry

    def __str__(self) -> str:
        return f"rank {self.number} on {self.host}"


@dataclass(frozen=True)
class RankProblem:
    rank: Rank
    status: str
    message: str


@dataclass(frozen=True)
class Cache:
    level: int
    size: int
    instances: int


@dataclass(eq=False)
class Case:
    name: str
    figure: str
    unit: Unit  # of the figure
    higher_is_better: bool
    label: str = ""
    status: Status = "passed"
    message: str = ""
    counters: dict[str, float] = field(default_factory=dict)  # means over the repetitions
    repetitions: int = 1
    deviation: float | None = None  # of the figure, from one repetition to the next
    spread_alone: float | None = None  # `spread`, had no repetition waited for a core
    median: float | None = None  # of the figure, over the repetitions
    rank_values: list[float | None] = field(default_factory=list)  # means over the repetitions
    rank_medians: list[float | None] = field(default_factory=list)
    rank_waits: list[float | None] = field(default_factory=list)  # empty if none was disturbed
    rank_other_processes: list[float | None] = field(default_factory=list)  # likewise
    rank_throttle_reasons: list[float | None] = field(default_factory=list)  # or throttled
    outliers: list[Rank] = field(default_factory=list)  # the worst first
    rank_problems: list[RankProblem] = field(default_factory=list)

    @cached_property
    def family(self) -> str:
        return self.name.partition("/")[0]

    @cached_property
    def axes(self) -> dict[str, Value]:
        pairs = (part.partition(":") for part in self.name.split("/")[1:])
        return {
            axis: int(text) if text.isdecimal() and len(text) < 20 else text
            for axis, _, text in pairs
        }

    @cached_property
    def flags(self) -> list[str]:
        return [flag for flag in FLAGS if self.counters.get(flag)]

    @property
    def placed(self) -> bool:
        """It ran on a chosen part of the host, so says nothing of the run's device as a whole."""
        return self.family in PLACEABLE and any(axis in self.axes for axis in PLACE_AXES)

    @property
    def loaded(self) -> bool:
        """Other threads streamed meanwhile, so its latency is not the level's own."""
        return self.family == "Latency" and "load" in self.axes

    @property
    def credible(self) -> bool:
        """Nothing follows from a figure above the hardware's limit, or within its uncertainty."""
        uncertainty = self.counters.get(f"{self.figure}_uncertainty", 0)
        return "above_peak" not in self.flags and (self.value or 0) > uncertainty

    @property
    def value(self) -> float | None:
        return self.reading(self.figure)

    @property
    def share_of_limit(self) -> float | None:
        """None if the hardware's limit is not known, or the figure is not to be believed."""
        # Energy's counter is about its bandwidth, and not about its figure.
        return self.reading("peak_fraction") if self.credible and self.family != "Energy" else None

    @property
    def spread(self) -> float | None:
        """The relative standard deviation of the repetitions."""
        return self.deviation / self.value if self.deviation is not None and self.value else None

    @property
    def noise(self) -> float | None:
        """The spread that waiting for a core does not explain."""
        if self.spread is None or self.spread_alone is None:
            return self.spread
        return min(self.spread, self.spread_alone)

    def disturbance(self, rank: int) -> dict[str, float]:
        """The counters of that rank which tell what it had to share."""
        by_rank = {
            "core_wait_fraction": self.rank_waits,
            "other_processes": self.rank_other_processes,
        }
        return {
            name: (own[rank] if own else self.counters.get(name)) or 0
            for name, own in by_rank.items()
        }

    def alone(self, waited: float) -> float:
        """The factor by which a figure might have differed without that share of waiting."""
        running = 1 - min(waited, 0.9)
        return 1 / running if self.higher_is_better else running

    def reading(self, counter: str) -> float | None:
        """The counter, if it can stand in a ratio or on a logarithmic axis."""
        value = self.counters.get(counter, 0)
        return value if value > 0 else None

    def number(self, axis: str) -> int:
        """The axis' value; 0 if that is a word or the case has no such axis."""
        value = self.axes.get(axis)
        return value if isinstance(value, int) else 0

    def without(self, *axes: str) -> Setting:
        """Equal for the cases that differ only in these axes."""
        return tuple(item for item in self.axes.items() if item[0] not in axes)

    def notes(self) -> list[str]:
        return [
            *([f"{self.status}: {self.message}"] if self.status != "passed" else []),
            *self.flags,
            *(f"{rank} is an outlier" for rank in self.outliers),
            *(f"{problem.rank}: {problem.status}" for problem in self.rank_problems),
        ]


@dataclass(frozen=True)
class Miss:
    """What bench --expect found wanting."""

    case: str
    rank: int
    host: str
    expected: float
    measured: float | None
    text: str

    @property
    def factor(self) -> float:
        """By which it is worse; 1 if it has no figure."""
        ratio = (self.measured or self.expected) / self.expected
        return max(ratio, 1 / ratio)


class Verdict(NamedTuple):
    """Of bench --suite=accept."""

    verdict: str
    part: str
    reasons: list[str]


@dataclass(eq=False)
class Run:
    name: str
    path: Path
    context: dict[str, object]
    caches: list[Cache]
    ranks: list[Rank]
    cases: dict[str, Case]
    misses: list[Miss] = field(default_factory=list)  # the worst first
    undecided: list[Miss] = field(default_factory=list)
    unfiltered: "Run | None" = None

    @property
    def whole(self) -> "Run":
        """With the cases that a filter left out."""
        return self.unfiltered or self

    @property
    def machine(self) -> Hashable:
        """Equal for runs that would choose the same sizes, given the same free memory."""
        return self.text("device_name"), self.text("backend"), self.number("threads")

    @property
    def predicted(self) -> bool:
        """By bench-predict, so nothing in it was measured."""
        return self.context.get("predicted") is True

    @property
    def complete(self) -> bool:
        return self.context.get("complete") is not False

    @property
    def verdicts(self) -> list[Verdict]:
        listed = self.context.get("verdict")
        return [
            Verdict(
                text_of(one, "verdict"),
                text_of(one, "part"),
                [printable(str(reason)) for reason in reasons],
            )
            for one in (listed if isinstance(listed, list) else ())
            if isinstance(one, dict) and isinstance(reasons := one.get("reasons"), list)
        ]

    @property
    def recommendation(self) -> str:
        """Of bench --advise."""
        advice = self.context.get("advice")
        return printable(text_of(advice, "recommendation")) if isinstance(advice, dict) else ""

    @cached_property
    def usual_spread(self) -> float:
        """The median of the cases' noise."""
        spreads = [case.noise for case in self.whole.cases.values() if case.noise is not None]
        return median(spreads) if spreads else 0

    @property
    def on_gpu(self) -> bool:
        return self.text("backend") in ("cuda", "hip", "sycl")

    def text(self, key: str) -> str:
        return text_of(self.context, key)

    def number(self, key: str) -> float:
        value = self.context.get(key)
        return value if isinstance(value, int | float) else 0

    def select(self, family: str, **axes: Value) -> list[Case]:
        """The family's cases on the run's whole device that have a figure and these values."""
        return [
            case
            for case in self.cases.values()
            if case.family == family and case.value and not (case.placed or case.loaded)
            if axes.items() <= case.axes.items()
        ]

    def credible(self, family: str, **axes: Value) -> list[Case]:
        return [case for case in self.select(family, **axes) if case.credible]

    def summary(self) -> str:
        parts = [self.text("device_name"), f"{self.text('backend')} backend"]
        if not self.on_gpu and (threads := self.number("threads")):
            parts.append(f"{threads:g} thread{'' if threads == 1 else 's'}")
        if gpu := self.text("gpu_name"):
            parts.append(f"native CUDA cases on {gpu}")
        if self.ranks:
            parts.append(f"median of {len(self.ranks)} ranks")
        if self.predicted:
            parts.append("predicted, not measured")
        return ", ".join(parts)


def best(cases: Iterable[Case]) -> Case | None:
    def merit(case: Case) -> float:
        return case.counters[case.figure] * (1 if case.higher_is_better else -1)

    return max(cases, key=merit, default=None)
