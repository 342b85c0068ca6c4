"""The cases of several runs in rows, each of which holds the same work."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from statistics import harmonic_mean

from .matching import by_cache_level, without_file_names
from .results import Case, Run, Setting
from .roles import CHOICES, REPEATS, ROLES, amount
from .units import axis_value, describe

Key = Callable[[Run, Case], Hashable | None]
PRESET_AXES = "N", "K", "D", "R", "U", "F"


@dataclass(eq=False)
class Row:
    cases: dict[Run, Case]

    @property
    def first(self) -> Case:
        return next(iter(self.cases.values()))

    @property
    def label(self) -> str:
        return next((case.label for case in self.cases.values() if case.label), "")

    @property
    def measured(self) -> dict[Run, Case]:
        return {run: case for run, case in self.cases.items() if case.value}

    @property
    def limited(self) -> bool:
        """Whether some machine knows its limit."""
        return any(case.share_of_limit for case in self.cases.values())

    def differing(self) -> list[str]:
        """The sizes and choices that differ. A file's name does not count, only its contents."""
        cases = self.cases.values()
        axes = {axis: value for case in cases for axis, value in case.axes.items()}
        return [
            axis
            for axis, value in axes.items()
            if isinstance(value, int) or axis in CHOICES
            if any(case.axes.get(axis) != value for case in cases)
        ]

    @property
    def resized(self) -> bool:
        """More or fewer repeats of a pass are no other size."""
        return bool(set(self.differing()) - {*REPEATS.get(self.first.family, ()), *CHOICES})

    def sizes(self, run: Run) -> str:
        """What this run's case does not share with the others."""
        axes = {"pages": "the driver's"} | self.cases[run].axes
        own = (axis for axis in self.differing() if axis in axes)
        return ", ".join(f"{axis}={axis_value(axis, axes[axis])}" for axis in own)

    def shared(self, *ignored: str) -> Setting:
        return self.first.without(*self.differing(), *ignored)

    def portability(self, runs: Sequence[Run]) -> float | None:
        """Pennycook's metric: the harmonic mean of the shares of each machine's own limit."""
        shares = [share for case in self.cases.values() if (share := case.share_of_limit)]
        return harmonic_mean(shares) if len(shares) == len(runs) else None


def differ(runs: Sequence[Run]) -> bool:
    """Whether they are of more than one kind of machine."""
    return len({run.machine for run in runs}) > 1


def group(cases: Mapping[Run, Collection[Case]], keys: Sequence[Key]) -> list[Row]:
    """Rows with more runs take their cases first, and among those the earlier keys."""
    left = {run: sorted(own, key=amount) for run, own in cases.items()}
    rows = []
    for least in range(len(left), 1, -1):
        for key in keys:
            found: dict[Hashable, dict[Run, Case]] = {}
            for run, own in left.items():
                for case in own:
                    if (value := key(run, case)) is not None:
                        found.setdefault(value, {})[run] = case
            rows += [Row(row) for row in found.values() if len(row) >= least]
            taken = {case for row in rows for case in row.cases.values()}
            left = {run: [case for case in own if case not in taken] for run, own in left.items()}
    return rows + [Row({run: case}) for run, own in left.items() for case in own]


def of_labelled(key: Key) -> Key:
    def labelled(run: Run, case: Case) -> Hashable | None:
        value = key(run, case) if case.label else None
        return None if value is None else (value, case.label)

    return labelled


def line_up(runs: Sequence[Run]) -> list[Row]:
    """Every case once, in the order of the files."""
    levels = {run: {n: role for role, n in by_cache_level(run.cases).items()} for run in runs}
    keys: list[Key] = [
        lambda _, case: (case.name, case.figure),
        lambda _, case: (without_file_names(case.name), case.figure),
        lambda run, case: (role, case.figure) if (role := levels[run].get(case.name)) else None,
    ]
    if differ(runs):
        # A preset's name on one machine can be that of a sweep's point on another.
        first = [*keys[:1], *ROLES]
        keys = [*map(of_labelled, first), *keys, *ROLES]
    rows = group({run: run.cases.values() for run in runs}, keys)
    places = {case: n for n, case in enumerate(c for run in runs for c in run.cases.values())}
    return sorted(rows, key=lambda row: places[row.first])


def titles(rows: Sequence[Row]) -> dict[Row, str]:
    """Short names, such as `Gather cache_gather, S=2, tuned`."""

    def title(row: Row, *ignored: str) -> str:
        setting = tuple(item for item in row.shared(*ignored) if item[1] != "auto")
        details = ", ".join(filter(None, [row.label, describe(setting)]))
        return f"{row.first.family} {details}".strip()

    def short(row: Row) -> str:
        preset = row.first.family == "Gather" and row.label
        return title(row, *PRESET_AXES) if preset else title(row)

    uses = Counter(map(short, rows))
    return {row: short(row) if uses[short(row)] == 1 else title(row) for row in rows}
