"""Comparisons as text, Markdown and CSV."""

import re
from collections.abc import Callable, Sequence

from ..contexts import differences
from ..results import Case
from ..tables import Block, csv_text, text_block, without_empty_columns
from ..units import counted, number, quantity
from .comparison import Comparison, Pair
from .verdict import CONFIDENCE, Verdict


def figure_text(case: Case) -> str:
    return quantity(case.value, case.unit) if case.value else ""


def pair_row(comparison: Comparison, pair: Pair) -> list[str]:
    ratio, interval = pair.judgement.ratio, pair.judgement.interval
    return [
        pair.before.name,
        pair.before.label or pair.after.label,
        figure_text(pair.before),
        figure_text(pair.after),
        number(ratio) if ratio else "",
        " to ".join(number(end, 3) for end in interval) if interval else "",
        pair.judgement.verdict.value,
        comparison.notes(pair),
    ]


def context_block(comparison: Comparison) -> Block:
    baseline, run = comparison.baseline, comparison.run
    if rows := differences([baseline, run]):
        return Block("The contexts differ in", [["key", baseline.name, run.name], *rows])
    return Block("The contexts agree.")


def blocks(comparison: Comparison) -> list[Block]:
    baseline, run = comparison.baseline, comparison.run
    found = [Block(f"{run.name} ({run.summary()}) against {baseline.name} ({baseline.summary()})")]
    found += [Block(f"{one.name} was interrupted.") for one in (baseline, run) if not one.complete]
    found.append(context_block(comparison))

    skipped = [p for p in comparison.pairs if p.before.status == p.after.status == "skipped"]
    names = {pair.before.name for pair in skipped}
    if rows := [pair_row(comparison, p) for p in comparison.pairs if p.before.name not in names]:
        head = ["case", "label", baseline.name, run.name, "ratio"]
        head += [f"{CONFIDENCE:.0%} interval", "verdict", "notes"]
        line = f"Cases; the ratio is {run.name} / {baseline.name}"
        found.append(without_empty_columns(Block(line, [head, *rows], "llrrrrll")))
    for side, cases in ((baseline, comparison.only_baseline), (run, comparison.only_run)):
        if rows := [[c.name, c.label, figure_text(c), "; ".join(c.notes())] for c in cases]:
            rows.insert(0, ["case", "label", side.name, "notes"])
            found.append(without_empty_columns(Block(f"Only in {side.name}", rows, "llrl")))

    counts = {verdict.value: comparison.count(verdict) for verdict in Verdict}
    counts[Verdict.NO_RATIO.value] -= len(skipped)
    counts["skipped in both"] = len(skipped)
    tally = ", ".join(f"{count} {words}" for words, count in counts.items() if count)
    total = f"{counted(len(comparison.pairs), 'case')} in common"
    return [*found, Block(f"{total}: {tally}." if tally else f"{total}.")]


def escaped(text: str) -> str:
    # An underscore within a word is no emphasis, and most names have one.
    return re.sub(r"[\\`*\[\]<>|&~#$@]|(?<![^\W_])_|_(?![^\W_])|^[-+](?= )", r"\\\g<0>", text)


def markdown_block(block: Block) -> str:
    lines = [escaped(block.line)]
    if block.rows:
        head, *body = ("| " + " | ".join(map(escaped, row)) + " |" for row in block.rows)
        rule = "|" + "".join("---:|" if side == "r" else "---|" for side in block.alignment)
        lines += ["", head, rule, *body]
    return "\n".join(lines) + "\n"


def to_text(comparisons: Sequence[Comparison]) -> str:
    return "\n\n".join("\n".join(map(text_block, blocks(one))) for one in comparisons)


def to_markdown(comparisons: Sequence[Comparison]) -> str:
    return "\n".join("## " + "\n".join(map(markdown_block, blocks(one))) for one in comparisons)


def to_csv(comparisons: Sequence[Comparison]) -> str:
    head = "baseline run name label figure baseline_value value ratio low high verdict notes"
    rows: list[Sequence[object]] = [head.split()]
    for one in comparisons:
        names = [one.baseline.name, one.run.name]
        for pair in one.pairs:
            case, judgement = pair.before, pair.judgement
            about = [*names, case.name, case.label or pair.after.label, case.figure]
            ratios = [judgement.ratio, *(judgement.interval or (None, None))]
            values = [case.value, pair.after.value]
            rows.append([*about, *values, *ratios, judgement.verdict.value, one.notes(pair)])
        for side, cases in (("baseline", one.only_baseline), ("run", one.only_run)):
            for case in cases:
                about = [*names, case.name, case.label, case.figure]
                values = [case.value, None] if side == "baseline" else [None, case.value]
                notes = "; ".join(case.notes())
                rows.append([*about, *values, None, None, None, f"only in {side}", notes])
    return csv_text(rows)


FORMATS: dict[str, Callable[[Sequence[Comparison]], str]] = {
    "text": to_text,
    "markdown": to_markdown,
    "csv": to_csv,
}
