"""One run against the baseline, case by case."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from ..results import Case, Run
from .verdict import REGRESSIONS, Judgement, Rules, Verdict, judge


@dataclass(frozen=True)
class Pair:
    before: Case
    after: Case
    judgement: Judgement


def without_file_names(name: str) -> str:
    """Of a user's file, `name@digest`, only the digest says what was measured."""
    return "/".join(re.sub(r"^([^:]*:).*@", r"\1@", part) for part in name.split("/"))


def match_cases(baseline: Iterable[str], run: Collection[str]) -> dict[str, str]:
    """The rule of bench --expect. tests/bench/results/matching.json holds both to it."""
    by_contents: dict[str, str] = {}
    for name in run:
        by_contents.setdefault(without_file_names(name), name)
    return {
        name: name if name in run else alike
        for name in baseline
        if (alike := by_contents.get(without_file_names(name))) is not None
    }


class Comparison:
    def __init__(self, baseline: Run, run: Run, rules: Rules) -> None:
        self.baseline = baseline
        self.run = run
        self.pairs: list[Pair] = []
        self.only_baseline: list[Case] = []
        rules = replace(rules, usual_spreads=(baseline.usual_spread, run.usual_spread))
        matches = match_cases(baseline.cases, run.cases)
        for name, case in baseline.cases.items():
            if name in matches:
                match = run.cases[matches[name]]
                self.pairs.append(Pair(case, match, judge(case, match, rules)))
            else:
                self.only_baseline.append(case)
        matched = {pair.after for pair in self.pairs}
        self.only_run = [case for case in run.cases.values() if case not in matched]

    def notes(self, pair: Pair) -> str:
        before, after = pair.before.notes(), pair.after.notes()
        if before == after:
            notes = [f"both: {note}" for note in before]
        else:
            notes = [f"{self.baseline.name}: {note}" for note in before]
            notes += [f"{self.run.name}: {note}" for note in after]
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
            halved = ratio <= 0.5 if pair.after.higher_is_better else ratio >= 2
            if halved and pair.judgement.verdict is Verdict.UNSURE:
                return f"{pair.after.name} is worse by half or more, but too noisy to be sure"
        return None
