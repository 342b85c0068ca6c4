"""The machines in one table, and the sentences that tell them apart."""

from collections.abc import Iterator, Sequence

from ..lineup import Row, titles
from ..results import Run, Value, grouped
from ..roles import amount
from ..units import counted, rounded
from .findings import TIE, figure, gain, said, shown, times

MOST_ROWS = 20
MAIN: dict[str, dict[str, Value]] = {
    "Stream": {"op": "triad", "S": 2, "variant": "tuned"},
    "Gather": {"S": 2, "variant": "tuned"},
    "Bandwidth": {"op": "read"},
    "Latency": {},
    "Flops": {},
    "Transfer": {"direction": "h2d", "engine": "copy", "memory": "pinned"},
}


def widest(rows: Sequence[Row]) -> Row:
    """That of the most machines, and then the largest."""
    return max(
        rows, key=lambda row: (len(row.measured), row.first.number("size"), amount(row.first))
    )


def main_of(rows: Sequence[Row], family: str) -> list[Row]:
    """One for each preset, level or precision, and none of the sweeps between them."""
    own = [
        row
        for row in rows
        if row.first.family == family and MAIN[family].items() <= row.first.axes.items()
    ]
    named = [r for r in own if r.label or r.first.axes.get("level", "any") != "any"]
    kinds = grouped(
        named or own, lambda r: (r.label, r.first.axes.get("level"), r.first.axes.get("S"))
    )
    return [widest(alike) for alike in kinds.values()]


def in_common(rows: Sequence[Row], runs: Sequence[Run]) -> list[Row]:
    return [row for row in rows if len(row.measured) >= min(2, len(runs))]


def main_rows(rows: Sequence[Row], runs: Sequence[Run]) -> list[Row]:
    """After a filter, whatever the user chose."""
    if runs[0].unfiltered:
        return [row for row in rows if row.measured]
    common = in_common(rows, runs)
    if len(common) <= MOST_ROWS:
        return common
    return [row for family in MAIN for row in main_of(common, family)] or common[:MOST_ROWS]


def contrast(topic: str, rows: Sequence[Row]) -> Iterator[str]:
    if not rows:
        return
    row = widest(rows)
    ranked = [(run, case) for run, case in row.cases.items() if case.credible]
    ranked.sort(key=lambda one: figure(one[1]), reverse=row.first.higher_is_better)
    if len(ranked) < 2:
        return
    (winner, best), (loser, worst) = ranked[0], ranked[-1]
    ratio = gain((best, worst))
    speed = f"{times(ratio)} as fast as" if ratio > 1 + TIE else "about as fast as"
    sentence = f"{topic}, {winner.name} is {speed} {loser.name}: "
    sentence += f"{shown(best)} against {shown(worst)}"
    if Row({winner: best, loser: worst}).resized:
        sentence += ", each at its own size"
    yield said(sentence, best, worst)


def portability(rows: Sequence[Row], runs: Sequence[Run]) -> Iterator[str]:
    known = {row: share for row in rows if (share := row.portability(runs))}
    if known:
        names = titles(rows)
        ends = dict.fromkeys([min(known, key=known.__getitem__), max(known, key=known.__getitem__)])
        span = " to ".join(f"{rounded(100 * known[row])}% ({names[row]})" for row in ends)
        cases = counted(len(known), "case")
        yield f"Performance portability is {span}, in the {cases} below with known limits."
    elif unknown := [
        run.name
        for run in runs
        if not any(case.share_of_limit for case in run.whole.cases.values())
    ]:
        listed = ", ".join(unknown)
        advice = "bench --host-peak gives a CPU's DRAM one"
        yield f"Performance portability cannot be given: no limit is known for {listed}; {advice}."


def contrasts(rows: Sequence[Row], runs: Sequence[Run]) -> list[str]:
    common = in_common(rows, runs)
    triads = [
        row
        for row in main_of(common, "Stream")
        if all(case.reading("dram_bytes_per_second") for case in row.measured.values())
    ]
    gathers = [row for row in main_of(common, "Gather") if row.first.axes.get("D") == 256]
    loads = [row for row in main_of(common, "Latency") if row.first.axes.get("level") == "dram"]
    return [
        *contrast("Streaming through DRAM (triad)", triads),
        *contrast("Gathering from 256 neighbours (in bytes asked for)", gathers),
        *contrast("On one dependent load from DRAM", loads),
        *portability(main_rows(rows, runs), runs),
    ]
