"""What a comparison comes to, in a line and a row for each family."""

from collections import Counter
from statistics import geometric_mean

from ..results import grouped
from ..roles import CHOICES
from ..tables import Block
from ..units import counted, number
from .comparison import Comparison, Pair
from .verdict import Verdict


def family_row(pairs: list[Pair]) -> list[str]:
    case = pairs[0].after
    ratios = [ratio for pair in pairs if (ratio := pair.judgement.trusted_ratio)]
    verdicts = Counter(pair.judgement.verdict for pair in pairs)
    return [
        case.family,
        str(len(pairs)),
        number(geometric_mean(ratios), 3) if ratios else "",
        f"{number(min(ratios), 3)} to {number(max(ratios), 3)}" if len(ratios) > 1 else "",
        "above 1" if case.higher_is_better else "below 1",
        ", ".join(f"{verdicts[one]} {one.value}" for one in Verdict if verdicts[one]),
    ]


def summary(comparison: Comparison) -> Block:
    baseline, run = comparison.baseline, comparison.run
    rated = [pair for pair in comparison.pairs if pair.judgement.trusted_ratio]
    measured = sum(bool(case.value) for case in run.cases.values())
    verb = "holds" if run.predicted else "measured"
    line = f"{len(rated)} of the {counted(measured, 'case')} that {run.name} {verb} "
    line += f"{'has' if len(rated) == 1 else 'have'} a ratio, {run.name} / {baseline.name}"
    matched = [comparison.row(pair) for pair in rated]
    if resized := sum(row.resized for row in matched):
        line += f"; {resized} of them at other sizes"
    differing = Counter(axis for row in matched for axis in row.differing())
    for axis, words in CHOICES.items():
        if differing[axis]:
            line += f"; {differing[axis]} with {words}"
    if failed := sum(case.status == "failed" for case in run.cases.values()):
        line += f". {counted(failed, 'case')} failed"
    if any(p.judgement.verdict is Verdict.UNSURE and not p.judgement.interval for p in rated):
        line += ". A case that ran once gets a verdict only with --noise=PERCENT"
    judged = [pair for pair in comparison.pairs if pair.judgement.verdict is not Verdict.NO_RATIO]
    families = grouped(judged, lambda pair: (pair.after.family, pair.after.figure))
    head = ["family", "cases", "mean ratio", "range", "better is", "verdicts"]
    rows = [head, *map(family_row, families.values())] if families else []
    return Block(f"{line}.", rows, "lrrrll")
