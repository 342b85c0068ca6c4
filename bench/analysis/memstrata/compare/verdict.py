"""Whether two measurements of a case differ by more than their noise."""

import math
from dataclasses import dataclass
from enum import Enum

from scipy.special import stdtrit

from ..results import Case, Unit

CONFIDENCE = 0.95


class Verdict(Enum):
    FASTER = "faster"
    SLOWER = "slower"
    BETTER = "better"
    WORSE = "worse"
    SAME = "same"
    UNSURE = "too few repetitions to tell"
    FAILED = "failed"
    NO_RATIO = "not comparable"


REGRESSIONS = (Verdict.SLOWER, Verdict.WORSE, Verdict.FAILED)


@dataclass(frozen=True)
class Rules:
    tolerance: float
    noise: float | None = None  # the relative deviation of a case that ran once


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    ratio: float | None = None
    interval: tuple[float, float] | None = None


def uncertainty(case: Case, noise: float | None) -> tuple[float, float] | None:
    """The variance of the logarithm of the mean, and its degrees of freedom."""
    if case.deviation is None:
        return None if noise is None else (noise**2, math.inf)
    relative = case.deviation / case.counters[case.figure]
    return relative**2 / case.repetitions, case.repetitions - 1


def margin(before: Case, after: Case, noise: float | None) -> float | None:
    """The factor by which the true ratio may lie either side of the measured one (Welch)."""
    sides = [side for case in (before, after) if (side := uncertainty(case, noise))]
    if len(sides) < 2:
        return None
    variance = sum(part for part, _ in sides)
    if variance == 0:
        return 1
    inverse_freedom = sum((part / variance) ** 2 / freedom for part, freedom in sides)
    quantile = float(stdtrit(1 / max(inverse_freedom, 1e-6), (1 + CONFIDENCE) / 2))
    return math.exp(quantile * math.sqrt(variance))


def judge(before: Case, after: Case, rules: Rules) -> Judgement:
    if after.status == "failed":
        return Judgement(Verdict.FAILED)
    if not before.value or not after.value or before.figure != after.figure:
        return Judgement(Verdict.NO_RATIO)
    ratio = after.value / before.value
    if not (before.credible and after.credible):
        return Judgement(Verdict.NO_RATIO, ratio)
    factor = margin(before, after, rules.noise)
    if factor is None:
        return Judgement(Verdict.UNSURE, ratio)

    low, high = ratio / factor, ratio * factor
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
