"""The machines in one table, and the sentences that tell them apart."""

from collections.abc import Iterator, Sequence

from ..units import counted, quantities_apart, rounded
from .findings import TIE, gain, metric, said, times
from .results import Report, Row, Subject, Value, grouped, titles
from .subjects import ARITHMETIC, BANDWIDTH, GATHER, LATENCY, STREAM, TRANSFER

MOST_ROWS = 20
MAIN: dict[Subject, dict[str, Value]] = {
    STREAM: {"op": "triad", "S": 2, "variant": "tuned"},
    GATHER: {"S": 2, "variant": "tuned"},
    BANDWIDTH: {"op": "read"},
    LATENCY: {},
    ARITHMETIC: {},
    TRANSFER: {"direction": "h2d", "engine": "copy", "memory": "pinned"},
}
AMOUNTS = "size", "N", "copies", "R"


def widest(rows: Sequence[Row]) -> Row:
    """Returns the row of the most machines, and among those the largest."""
    return max(rows, key=lambda row: (len(row.measured), *map(row.first.number, AMOUNTS)))


def main_of(rows: Sequence[Row], subject: Subject) -> list[Row]:
    """Returns a row for each preset, level or precision, and none of the sweeps between them."""

    def kind(row: Row) -> tuple[object, ...]:
        return row.first.family, row.label, row.first.axes.get("level"), row.first.axes.get("S")

    own = [
        row
        for row in rows
        if subject.includes(row.first) and MAIN[subject].items() <= row.first.axes.items()
    ]
    named = [row for row in own if row.label or row.first.axes.get("level", "any") != "any"]
    return [widest(alike) for alike in grouped(named or own, kind).values()]


def in_common(report: Report) -> list[Row]:
    return [row for row in report.rows if len(row.measured) >= min(2, len(report.runs))]


def main_rows(report: Report) -> list[Row]:
    """After a filter, the main rows are whatever the user chose."""
    if report.filtered:
        return [row for row in report.rows if row.measured]
    common = in_common(report)
    if len(common) <= MOST_ROWS:
        return common
    return [row for subject in MAIN for row in main_of(common, subject)] or common[:MOST_ROWS]


def contrast(topic: str, rows: Sequence[Row]) -> Iterator[str]:
    if not rows:
        return
    row = widest(rows)
    ranked = [(run, case) for run, case in row.cases.items() if case.credible]
    ranked.sort(key=lambda entry: metric(entry[1]), reverse=row.first.higher_is_better)
    if len(ranked) < 2:
        return
    (winner, best), (loser, worst) = ranked[0], ranked[-1]
    ratio = gain((best, worst))
    speed = f"{times(ratio)} as fast as" if ratio > 1 + TIE else "about as fast as"
    sentence = f"{topic}, {winner.name} is {speed} {loser.name}: "
    sentence += " against ".join(quantities_apart(metric(best), metric(worst), best.unit))
    if (winner, loser) in row.resized:
        sentence += ", each at its own size"
    yield said(sentence, best, worst)


def portability(report: Report) -> Iterator[str]:
    rows = main_rows(report)
    known = {row: share for row in rows if (share := row.portability)}
    if known:
        names = titles(rows)
        ends = dict.fromkeys([min(known, key=known.__getitem__), max(known, key=known.__getitem__)])
        span = " to ".join(f"{rounded(100 * known[row])}% ({names[row]})" for row in ends)
        cases = counted(len(known), "case")
        yield f"Performance portability is {span}, in the {cases} below with known limits."
    elif unknown := [
        run.name for run in report.runs if not any(case.share_of_limit for case in run.all_cases)
    ]:
        listed = ", ".join(unknown)
        advice = "bench --host-peak gives a CPU's DRAM one"
        yield f"Performance portability cannot be given: no limit is known for {listed}; {advice}."


def contrasts(report: Report) -> list[str]:
    common = in_common(report)
    triads = [
        row
        for row in main_of(common, STREAM)
        if all(case.reading("dram_bytes_per_second") for case in row.measured.values())
    ]
    gathers = [row for row in main_of(common, GATHER) if row.first.axes.get("D") == 256]
    loads = [row for row in main_of(common, LATENCY) if row.first.axes.get("level") == "dram"]
    return [
        *contrast("Streaming through DRAM (triad)", triads),
        *contrast("Gathering from 256 neighbours (in requested bytes)", gathers),
        *contrast("On one dependent load from DRAM", loads),
        *portability(report),
    ]
