"""Comparisons as text, Markdown, CSV and LaTeX."""

import re
from collections.abc import Callable, Sequence

from ..contexts import differences
from ..latex import latex_block
from ..lineup import titles
from ..results import Case, Run, grouped
from ..tables import Block, csv_text, text_block, without_empty_columns
from ..units import counted, number, quantity
from .comparison import Comparison, Pair
from .summary import summary
from .verdict import CONFIDENCE, Verdict

MOST_LISTED = 12
MOST_GONE = 100  # more, and the files are of different suites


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


def is_skipped(pair: Pair) -> bool:
    return "skipped" in (pair.before.status, pair.after.status) and pair.after.status != "failed"


def by_family(cases: Sequence[Case]) -> str:
    families = grouped(cases, lambda case: case.family)
    return ", ".join(f"{len(own)} {family}" for family, own in families.items())


def skip_block(comparison: Comparison, pairs: list[Pair]) -> Block:
    rows = [["run", "cases", "reason"]]
    sides = {
        comparison.baseline: [p.before for p in pairs],
        comparison.run: [p.after for p in pairs],
    }
    for run, cases in sides.items():
        skipped = grouped((c for c in cases if c.status == "skipped"), lambda case: case.message)
        rows += [[run.name, by_family(own), reason] for reason, own in skipped.items()]
    return Block("Skipped on one side; --all lists each", rows)


def only_block(side: Run, cases: list[Case], brief: bool) -> Block:
    line = f"Only in {side.name}"
    shown = [case for case in cases if case.status != "skipped"]
    if len(shown) > MOST_LISTED:
        shown = [case for case in cases if case.status == "failed"]
    if brief and len(shown) < len(cases):
        line += f": {by_family(cases)}; --all lists each"
        cases = shown
    rows = [[c.name, c.label, figure_text(c), "; ".join(c.notes())] for c in cases]
    head = ["case", "label", side.name, "notes"]
    return without_empty_columns(Block(line, [head, *rows], "llrl")) if rows else Block(line)


def blocks(comparison: Comparison, every_case: bool) -> list[Block]:
    baseline, run = comparison.baseline, comparison.run
    # On one machine a case that is gone is news. Between two it is to be expected.
    brief = comparison.by_role and not every_case
    found = [Block(f"{run.name} ({run.summary()}) against {baseline.name} ({baseline.summary()})")]
    found += [Block(f"{one.name} was interrupted.") for one in (baseline, run) if not one.complete]
    found += [summary(comparison), context_block(comparison)]

    listed = [p for p in comparison.pairs if not p.before.status == p.after.status == "skipped"]
    skipped = len(comparison.pairs) - len(listed)
    one_sided = [pair for pair in listed if brief and is_skipped(pair)]
    if rows := [pair_row(comparison, p) for p in listed if not (brief and is_skipped(p))]:
        head = ["case", "label", baseline.name, run.name, "ratio"]
        head += [f"{CONFIDENCE:.0%} interval", "verdict", "notes"]
        line = f"Cases; the ratio is {run.name} / {baseline.name}"
        found.append(without_empty_columns(Block(line, [head, *rows], "llrrrrll")))
    if one_sided:
        found.append(skip_block(comparison, one_sided))
    for side, cases in ((baseline, comparison.only_baseline), (run, comparison.only_run)):
        if cases:
            many = len(cases) > MOST_GONE and not every_case
            found.append(only_block(side, cases, brief or many))

    counts = {verdict.value: comparison.count(verdict) for verdict in Verdict}
    counts[Verdict.NO_RATIO.value] -= skipped + len(one_sided)
    counts |= {"skipped on one side": len(one_sided), "skipped in both": skipped}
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


def to_text(comparisons: Sequence[Comparison], every_case: bool) -> str:
    return "\n\n".join("\n".join(map(text_block, blocks(one, every_case))) for one in comparisons)


def to_markdown(comparisons: Sequence[Comparison], every_case: bool) -> str:
    parts = ("\n".join(map(markdown_block, blocks(one, every_case))) for one in comparisons)
    return "\n".join(f"## {part}" for part in parts)


def paper_block(comparison: Comparison, every_case: bool) -> Block:
    pairs = {comparison.row(p): p for p in comparison.pairs if every_case or not is_skipped(p)}
    names = titles(list(pairs))
    rows = [["case", comparison.baseline.name, comparison.run.name, "ratio", "notes"]]
    for row, pair in pairs.items():
        ratio = pair.judgement.trusted_ratio
        figures = figure_text(pair.before), figure_text(pair.after)
        # A short name does not give the baseline's size.
        sizes = row.sizes(comparison.baseline)
        notes = [sizes and f"{comparison.baseline.name}: {sizes}", comparison.notes(pair)]
        rows.append(
            [
                names[row],
                *figures,
                number(ratio, 3) if ratio else "",
                "; ".join(filter(None, notes)),
            ]
        )
    return Block(f"The ratio is {comparison.run.name} / {comparison.baseline.name}", rows, "lrrrl")


def to_latex(comparisons: Sequence[Comparison], every_case: bool) -> str:
    return "\n".join(latex_block(paper_block(one, every_case)) for one in comparisons)


def to_csv(comparisons: Sequence[Comparison], _every_case: bool) -> str:
    head = "baseline run name label figure baseline_value value ratio low high verdict notes"
    rows: list[Sequence[object]] = [[*head.split(), "name_in_run"]]
    for one in comparisons:
        names = [one.baseline.name, one.run.name]
        for pair in one.pairs:
            case, judgement = pair.before, pair.judgement
            about = [*names, case.name, case.label or pair.after.label, case.figure]
            ratios = [judgement.ratio, *(judgement.interval or (None, None))]
            values = [case.value, pair.after.value]
            ending = [judgement.verdict.value, one.notes(pair), pair.after.name]
            rows.append([*about, *values, *ratios, *ending])
        for side, cases in (("baseline", one.only_baseline), ("run", one.only_run)):
            for case in cases:
                about = [*names, case.name, case.label, case.figure]
                values = [case.value, None] if side == "baseline" else [None, case.value]
                ending = [f"only in {side}", "; ".join(case.notes()), case.name * (side == "run")]
                rows.append([*about, *values, None, None, None, *ending])
    return csv_text(rows)


FORMATS: dict[str, Callable[[Sequence[Comparison], bool], str]] = {
    "text": to_text,
    "markdown": to_markdown,
    "csv": to_csv,
    "latex": to_latex,
}
