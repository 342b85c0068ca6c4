"""Gathers plots, tables and sentences into one HTML page."""

import base64
import re
from collections import Counter
from collections.abc import Sequence

from .. import templates
from . import glance, machines
from .findings import MOST_OPENING, alarms, findings
from .plots import (
    advice,
    allocators,
    bars,
    core_to_core,
    gather,
    hierarchy,
    kernels,
    link,
    memory_types,
    node,
    power,
    ranks,
    roofline,
    service,
    soak,
    translation,
)
from .plots.canvas import Plot, use_style
from .results import CaseResult, Report, Run, grouped, titles

MOST_PARTS = 20
LEAST_PARTS = 5


def parts(run: Run) -> tuple[list[CaseResult], list[CaseResult]]:
    """Returns a profile's longest kernels and copies, and the others, both in the file's order."""
    cases = [case for case in run.cases if run.profiled and case.reading("calls")]
    shares = {case: case.counters.get("run_fraction", 0) for case in cases}
    longest = sorted(cases, key=lambda case: -shares[case])[:MOST_PARTS]
    main = {*longest[:LEAST_PARTS], *(case for case in longest if shares[case] >= 0.001)}
    return [case for case in cases if case in main], [case for case in cases if case not in main]


def draw(report: Report) -> list[Plot]:
    use_style()
    topics = (soak, advice, kernels, hierarchy, node, roofline, gather, memory_types, link)
    later = (translation, core_to_core, allocators, service, power, ranks)
    plots = [plot for topic in (*topics, *later) for plot in topic.plots(report.runs)]
    shown = {case for plot in plots for case in plot.shown}
    # A profile's total time and its peaks of memory would be lone bars, and its short rows noise.
    main = {case.name for run in report.runs for case in parts(run)[0]}
    shown |= {c for run in report.runs if run.profiled for c in run.cases if c.name not in main}
    plots += bars.remaining(report, shown)

    # A name holds users' text, and becomes a file's name and an id.
    seen: Counter[str] = Counter()
    for plot in plots:
        name = re.sub(r"[^a-z0-9]+", "-", plot.name.lower())[:60].strip("-")
        seen[name] += 1
        plot.name = name if seen[name] == 1 else f"{name}_{seen[name]}"
    return plots


def with_status(run: Run, status: str) -> list[CaseResult]:
    return [case for case in run.cases if case.status == status]


def overview(run: Run, has_opening: bool) -> dict[str, object]:
    """If the page has its opening sentences already, only an alarm adds to them."""
    sentences = [] if run.profiled else findings(run)
    shown = len(alarms(run)) if has_opening else MOST_OPENING
    main_parts, more_parts = parts(run)
    levels = glance.glance(run)
    has_measured_level = any(cell.case for row in levels for cell in row)
    return {
        "run": run,
        # Sizes alone would only push the advice down the page.
        "glance": levels if has_measured_level or not run.recommendation else [],
        "parts": main_parts,
        "more_parts": more_parts,
        "has_host_rows": bool(glance.placed_rows(run)),
        "findings": sentences[:shown],
        "more_findings": sentences[shown:],
        "passed": len(with_status(run, "passed")),
        "failed": with_status(run, "failed"),
        "skipped": grouped(with_status(run, "skipped"), lambda case: case.message),
        "skipped_count": len(with_status(run, "skipped")),
        "flagged": [case for case in run.cases if case.flags],
        "flags": {flag for case in run.cases for flag in case.flags},
        "uneven": [case for case in run.cases if case.outliers or case.rank_problems],
    }


def render(report: Report, images: Sequence[tuple[Plot, bytes]]) -> str:
    runs = report.runs
    has_results = not all(run.profiled for run in runs)
    contrasts = machines.contrasts(report) if report.machines_differ and has_results else []
    return templates.render(
        "report/page.html",
        report=report,
        runs=runs,
        contrasts=contrasts,
        has_results=has_results,
        main=titles(machines.main_rows(report) if len(runs) > 1 else []),
        overviews=[overview(run, bool(contrasts)) for run in runs],
        glance_head=glance.HEAD,
        images=[(plot, base64.b64encode(svg).decode()) for plot, svg in images],
        families=grouped(report.rows, lambda row: row.first.family),
    )
