"""Whether two measurements of a case differ by more than their noise."""

import math
from dataclasses import dataclass
from enum import Enum

from scipy.special import stdtrit

from ..results import Case, Unit, waiting_share

CONFIDENCE = 0.95


class Verdict(Enum):
    FASTER = "faster"
    SLOWER = "slower"
    BETTER = "better"
    WORSE = "worse"
    SAME = "same"
    UNSURE = "too few repetitions to tell"
    PREDICTED = "predicted"
    FAILED = "failed"
    NO_RATIO = "not comparable"


REGRESSIONS = (Verdict.SLOWER, Verdict.WORSE, Verdict.FAILED)


@dataclass(frozen=True)
class Rules:
    tolerance: float
    noise: float | None = None  # the relative deviation of a case that ran once
    usual_spreads: tuple[float, float] = (0, 0)  # of the two runs


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    ratio: float | None = None
    interval: tuple[float, float] | None = None

    @property
    def trusted_ratio(self) -> float | None:
        return None if self.verdict is Verdict.NO_RATIO else self.ratio


def uncertainty(case: Case, noise: float | None, usual: float) -> tuple[float, float] | None:
    """The variance of the figure's logarithm from run to run, and its degrees of freedom.

    Repetitions share a process and a minute, so more of them do not lessen it. And those of one
    case can agree by luck, so it is at least the usual one of its run.
    """
    if case.noise is None:
        return None if noise is None else (noise**2, math.inf)
    return max(case.noise, usual) ** 2, case.repetitions - 1


def undisturbed(case: Case) -> float:
    return case.alone(waiting_share(case.counters))


def margin(before: Case, after: Case, rules: Rules) -> float | None:
    """The factor by which the true ratio may lie either side of the measured one (Welch)."""
    cases = zip((before, after), rules.usual_spreads, strict=True)
    sides = [side for case, usual in cases if (side := uncertainty(case, rules.noise, usual))]
    if len(sides) < 2:
        return None
    variance = sum(part for part, _ in sides)
    if variance == 0:
        return 1
    inverse_freedom = sum((part / variance) ** 2 / freedom for part, freedom in sides)
    quantile = float(stdtrit(1 / max(inverse_freedom, 1e-6), (1 + CONFIDENCE) / 2))
    return math.exp(min(quantile * math.sqrt(variance), 100))


def judge(before: Case, after: Case, rules: Rules) -> Judgement:
    if after.status == "failed":
        return Judgement(Verdict.FAILED)
    if not before.value or not after.value or before.figure != after.figure:
        return Judgement(Verdict.NO_RATIO)
    ratio = after.value / before.value
    if not (before.credible and after.credible):
        return Judgement(Verdict.NO_RATIO, ratio)
    if "predicted" in before.counters or "predicted" in after.counters:
        return Judgement(Verdict.PREDICTED, ratio)
    factor = margin(before, after, rules)
    if factor is None:
        return Judgement(Verdict.UNSURE, ratio)

    ratios = ratio, ratio * undisturbed(after) / undisturbed(before)
    low, high = min(ratios) / factor, max(ratios) * factor
    # Symmetric in the logarithm, so that swapping the files mirrors every verdict.
    least, most = 1 / (1 + rules.tolerance), 1 + rules.tolerance
    if low > most or high < least:
        verdict = change(after.unit, improved=(ratio > 1) == after.higher_is_better)
    else:
        verdict = Verdict.SAME if least <= low and high <= most else Verdict.UNSURE
    return Judgement(verdict, ratio, (low, high))


def change(unit: Unit, improved: bool) -> Verdict:
    if unit.symbol.endswith("/s") or unit.symbol in ("s", "ms", "us", "ns", "cycles"):
        return Verdict.FASTER if improved else Verdict.SLOWER
    return Verdict.BETTER if improved else Verdict.WORSE
