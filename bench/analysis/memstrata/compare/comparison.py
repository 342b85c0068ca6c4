"""One run against the baseline, case by case."""

from dataclasses import dataclass, replace

from ..lineup import Row, group
from ..matching import match_cases
from ..results import MOST_NOISE, Case, Rank, Run
from ..roles import ROLES
from ..tolerances import Tolerances
from ..units import byte_size
from .verdict import REGRESSIONS, Judgement, Rules, Verdict, judge

TOLERANCE = 0.05


@dataclass(frozen=True)
class Pair:
    before: Case
    after: Case
    judgement: Judgement
    rank: Rank | None = None  # whose figure stands in place of the median


def slow_rank(before: Case, after: Case, rules: Rules) -> Pair | None:
    """The worst outlier, if it may have lost against the worst that the baseline had."""

    def worst(case: Case) -> Case:
        value = (
            case.rank_values[case.outliers[0].number]
            if case.outliers and case.rank_values
            else None
        )
        if not value or not case.value or (value < case.value) != case.higher_is_better:
            return case
        counters = case.counters | {case.figure: value} | case.disturbance(case.outliers[0].number)
        deviation = None if case.spread is None else case.spread * value
        return replace(case, counters=counters, deviation=deviation)

    if (rank := worst(after)) is after:
        return None
    judgement = judge(worst(before), rank, rules)
    if judgement.verdict not in (*REGRESSIONS, Verdict.UNSURE):
        return None
    return Pair(worst(before), rank, judgement, after.outliers[0])


def match_roles(baseline: Run, run: Run, matched: dict[str, str]) -> dict[str, str]:
    """Among the cases that have no partner yet."""
    taken = {baseline: set(matched), run: set(matched.values())}
    left = {one: [c for c in one.cases.values() if c.name not in taken[one]] for one in taken}
    rows = (row.cases for row in group(left, ROLES))
    return {row[baseline].name: row[run].name for row in rows if len(row) == 2}


class Comparison:
    def __init__(
        self, baseline: Run, run: Run, tolerances: Tolerances, noise: float | None, by_role: bool
    ) -> None:
        self.by_role = by_role
        self.baseline = baseline
        self.run = run
        self.pairs: list[Pair] = []
        self.only_baseline: list[Case] = []
        spreads = baseline.usual_spread, run.usual_spread
        matches = match_cases(baseline.cases, run.cases)
        if by_role:
            matches |= match_roles(baseline, run, matches)
        for name, case in baseline.cases.items():
            if name in matches:
                match = run.cases[matches[name]]
                rules = Rules(tolerances.of(case, TOLERANCE), noise, spreads)
                pair = Pair(case, match, judge(case, match, rules))
                # A sure loss comes first, and then the rank before the median.
                pairs = slow_rank(case, match, rules) or pair, pair
                self.pairs.append(max(pairs, key=lambda one: one.judgement.verdict in REGRESSIONS))
            else:
                self.only_baseline.append(case)
        matched = set(matches.values())
        self.only_run = [case for case in run.cases.values() if case.name not in matched]

    def row(self, pair: Pair) -> Row:
        return Row({self.baseline: pair.before, self.run: pair.after})

    def notes(self, pair: Pair) -> str:
        before, after = pair.before.notes(), pair.after.notes()
        if before == after:
            notes = [f"both: {note}" for note in before]
        else:
            notes = [f"{self.baseline.name}: {note}" for note in before]
            notes += [f"{self.run.name}: {note}" for note in after]
        if pair.rank:
            notes.insert(0, f"the figure is that of {pair.rank}")
        if (row := self.row(pair)).differing() == ["size"]:
            notes.append(f"{self.run.name}: measured on {byte_size(pair.after.number('size'))}")
        elif sizes := row.sizes(self.run):
            notes.append(f"{self.run.name}: measured with {sizes}")
        if pair.before.figure != pair.after.figure:
            notes.append(f"the figure was {pair.before.figure} and is {pair.after.figure}")
        for run, case in ((self.baseline, pair.before), (self.run, pair.after)):
            if case.status == "passed" and not case.value:
                notes.append(f"{run.name}: no {case.figure}")
        return "; ".join(notes)

    def count(self, verdict: Verdict) -> int:
        return sum(pair.judgement.verdict is verdict for pair in self.pairs)

    def regressions(self) -> int:
        """A failure counts even where the baseline lacks the case."""
        failed = sum(case.status == "failed" for case in self.only_run)
        return failed + sum(map(self.count, REGRESSIONS))

    def blind_spot(self) -> str | None:
        """Why a regression could not have been seen, if so."""
        if not self.run.complete:
            return f"{self.run.path} is from an interrupted run"
        judgements = [pair.judgement for pair in self.pairs]
        if all(one.verdict is Verdict.NO_RATIO for one in judgements):
            return f"no case has a figure in both {self.baseline.path} and {self.run.path}"
        if not any(one.interval for one in judgements):
            return "the cases ran once; run bench with --benchmark_repetitions=5, or give --noise"
        if all(one.verdict in (Verdict.UNSURE, Verdict.NO_RATIO) for one in judgements):
            return "every case is too noisy for this tolerance; run on an idle machine, or raise it"
        for pair in self.pairs:
            ratio = pair.judgement.ratio or 1
            factor = 1 / ratio if pair.after.higher_is_better else ratio
            if factor >= MOST_NOISE and pair.judgement.verdict is Verdict.UNSURE:
                return f"{pair.after.name} is {factor:.1f} times worse, but too noisy to be sure"
        return None
