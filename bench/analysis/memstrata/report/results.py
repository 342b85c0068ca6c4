"""The runs and their line-up, as bench-report-data describes them. All their text may be shown."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeVar

from ..units import SECONDS, Unit, rate_unit

Value = int | str
Setting = tuple[tuple[str, Value], ...]  # These are some axes, with their values.
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


@dataclass(frozen=True)
class Rank:
    number: int
    host: str
    device: str
    description: str

    def __str__(self) -> str:
        return self.description


class RankProblem(NamedTuple):
    rank: Rank
    status: str
    message: str


class Cache(NamedTuple):
    level: int
    size: int
    instances: int


@dataclass(eq=False)
class CaseResult:
    name: str
    label: str
    family: str
    axes: dict[str, Value]
    placed: bool  # It ran on a chosen part of the host, so it says nothing of the whole device.
    metric: str  # The counter by which it is compared.
    unit: Unit
    higher_is_better: bool
    status: Literal["passed", "failed", "skipped"]
    message: str
    bottleneck: str  # It names what limits the case, if its row says.
    level: str  # Its bytes are compared with the limit of this level.
    counters: dict[str, float]  # These are medians over the repetitions.
    flags: list[str]
    notes: list[str]
    credible: bool
    share_of_limit: float | None
    saturates: bool  # It has the fewest threads that nearly reach the best rate of its sweep.
    rank_values: list[float | None]
    sampled_cpus: list[int]
    pair_latencies: list[tuple[int, int, float]]  # Each has two places in sampled_cpus, and ns.
    outliers: list[Rank]  # The worst comes first.
    rank_problems: list[RankProblem]

    @property
    def value(self) -> float | None:
        return self.reading(self.metric)

    @property
    def dram_rate_apart(self) -> float | None:
        """Returns the bytes a second of DRAM, unless the metric already says the same."""
        rate = self.reading("dram_bytes_per_second")
        return rate if rate and not math.isclose(rate, self.value or 0, rel_tol=1e-3) else None

    @property
    def title(self) -> str:
        """Names a profile's kernel or copy."""
        return "/".join(str(self.axes[axis]) for axis in ("regions", "label") if axis in self.axes)

    def reading(self, counter: str) -> float | None:
        """Returns the counter if it can stand in a ratio or on a logarithmic axis."""
        value = self.counters.get(counter, 0)
        return value if value > 0 else None

    def unit_of(self, counter: str) -> Unit:
        """A counter whose name starts with the metric's is drawn in its unit; others are rates."""
        if not counter.startswith(self.metric):
            return rate_unit(counter)
        return Unit(1e3, "ms") if self.unit == SECONDS else self.unit

    def number(self, axis: str) -> int:
        """Returns the axis' value, or 0 if that is a word, is negative or is absent."""
        value = self.axes.get(axis)
        return max(value, 0) if isinstance(value, int) else 0

    def without(self, *axes: str) -> Setting:
        """Is equal for those cases of a family that differ only in these axes."""
        return tuple(item for item in self.axes.items() if item[0] not in axes)


@dataclass(frozen=True)
class Subject:
    """The cases that a plot or a sentence is about, in whichever families have such cases."""

    metric: str
    axis_sets: tuple[str, ...]  # A case has all the axes of one of these, between spaces.
    without: tuple[str, ...] = ()  # It has none of these axes.
    counter: str = ""  # It has this counter too.
    family: str = ""

    def includes(self, case: CaseResult) -> bool:
        return (
            case.metric == self.metric
            and self.family in ("", case.family)
            and (not self.counter or self.counter in case.counters)
            and any(case.axes.keys() >= set(axes.split()) for axes in self.axis_sets)
            and case.axes.keys().isdisjoint(self.without)
        )

    def by_family(self, runs: Iterable["Run"]) -> list["Subject"]:
        """Returns a subject for each family, since two families may have the same axes."""
        families = dict.fromkeys(case.family for run in runs for case in run.select(self))
        return [replace(self, family=family) for family in families]


class Finding(NamedTuple):
    """What bench --expect found wanting, or could not decide."""

    host: str
    text: str


class Verdict(NamedTuple):
    """What bench --suite=accept says of a part."""

    verdict: str
    part: str
    reasons: list[str]


class Choice(NamedTuple):
    choice: str
    case: CaseResult
    place: float
    seconds: float
    least_seconds: float
    most_seconds: float
    gain: float


class Ranking(NamedTuple):
    """One ranking of bench --advise."""

    subject: str
    baseline: str
    choices: list[Choice]


class Roofs(NamedTuple):
    """The measured limits of a run's device, or in a profile of one execution space."""

    space: str
    memory: dict[str, float]
    arithmetic: dict[str, float]


class Sample(NamedTuple):
    seconds: float
    watts: float
    in_window: bool


class Trace(NamedTuple):
    case: CaseResult
    kernel: str
    samples: list[Sample]


class Timeline(NamedTuple):
    """What bench --suite=soak recorded of one GPU or NUMA node."""

    name: str
    is_gpu: bool
    interval_seconds: float
    series: dict[str, list[float | None]]


@dataclass(eq=False)
class Run:
    name: str
    summary: str
    host: str
    date: str
    device_name: str
    gpu_name: str
    on_gpu: bool
    predicted: bool
    profiled: bool
    complete: bool
    debug_build: bool
    # These five are 0 if they are unknown.
    threads: int
    host_threads: int
    device_memory_bytes: int
    host_memory_bytes: int
    peak_bytes_per_second: float
    node_memory_bytes: dict[int, int]  # It is empty unless the host has several NUMA nodes.
    caches: list[Cache]
    ranks: list[Rank]  # A run without MPI has one.
    cases: list[CaseResult]
    all_cases: list[CaseResult]  # These include the cases that a filter left out.
    misses: list[Finding]  # The worst comes first.
    undecided: list[Finding]
    verdicts: list[Verdict]
    recommendation: str
    findings: list[str]  # A profile says what to look at first.
    caveats: list[str]  # It also says what it could not measure.
    roofs: list[Roofs]
    rankings: list[Ranking]
    timelines: list[Timeline]
    traces: list[Trace]
    trace_problem: str  # It names folders, so it is for standard error alone.

    @property
    def whole(self) -> "Run":
        return replace(self, cases=self.all_cases)

    def select(self, subject: Subject, **axes: Value) -> list[CaseResult]:
        """Returns its cases on the run's whole device that have a metric and these values."""
        return [
            case
            for case in self.cases
            if subject.includes(case) and case.value and not case.placed
            if axes.items() <= case.axes.items()
        ]

    def credible(self, subject: Subject, **axes: Value) -> list[CaseResult]:
        return [case for case in self.select(subject, **axes) if case.credible]


@dataclass(eq=False)
class Row:
    """The same work in several runs."""

    cases: dict[Run, CaseResult]
    title: str
    short_title: str  # It leaves out the axes that a preset sets.
    sizes: dict[Run, str]  # This is what each case does not share with the others.
    choices: list[str]  # These are the axes that the devices chose differently.
    resized: set[tuple[Run, Run]]  # These pairs of runs had different amounts of data.
    portability: float | None

    @property
    def first(self) -> CaseResult:
        return next(iter(self.cases.values()))

    @property
    def label(self) -> str:
        return next((case.label for case in self.cases.values() if case.label), "")

    @property
    def measured(self) -> dict[Run, CaseResult]:
        return {run: case for run, case in self.cases.items() if case.value}

    def ratio(self, run: Run, baseline: Run) -> float | None:
        """Returns the run's value over the baseline's, if both are credible and of one metric."""
        own, other = self.cases.get(run), self.cases.get(baseline)
        if not (own and other and own.credible and other.credible and own.metric == other.metric):
            return None
        return own.counters[own.metric] / other.counters[other.metric]

    @property
    def limited(self) -> bool:
        """Says whether some machine knows its limit."""
        return any(case.share_of_limit for case in self.cases.values())


@dataclass(eq=False)
class Report:
    runs: list[Run]
    rows: list[Row]
    filtered: bool
    machines_differ: bool
    flags: dict[str, str]  # The meaning of each.
    contexts: list[list[str]]  # Each has a key and its value in each run.
    differences: list[list[str]]


def titles(rows: Sequence[Row]) -> dict[Row, str]:
    """Returns the short title of each row, unless another of these rows has the same."""
    uses = Counter(row.short_title for row in rows)
    return {row: row.short_title if uses[row.short_title] == 1 else row.title for row in rows}


def best(cases: Iterable[CaseResult]) -> CaseResult | None:
    def merit(case: CaseResult) -> float:
        return case.counters[case.metric] * (1 if case.higher_is_better else -1)

    return max(cases, key=merit, default=None)
