"""Gathers plots, tables and sentences into one HTML page."""

import base64
import re
from collections import Counter
from collections.abc import Sequence

from .. import contexts, templates
from ..lineup import differ, line_up, titles
from ..results import FLAGS, Case, Run, grouped
from . import glance, machines
from .findings import MOST_OPENING, alarms, findings, miss_text
from .plots import (
    advice,
    allocators,
    bars,
    gather,
    hierarchy,
    link,
    memory_types,
    node,
    power,
    ranks,
    roofline,
    service,
)
from .plots.canvas import Plot, use_style
from .traces import Trace


def draw(runs: Sequence[Run], traces: Sequence[Trace]) -> list[Plot]:
    use_style()
    topics = (advice, hierarchy, node, roofline, gather, memory_types, link, allocators, service)
    plots = [plot for topic in topics for plot in topic.plots(runs)]
    plots += power.plots(runs, traces) + ranks.plots(runs)
    plots += bars.remaining(runs, {case for plot in plots for case in plot.shown})

    # A name holds users' text, and becomes a file's name and an id.
    seen: Counter[str] = Counter()
    for plot in plots:
        name = re.sub(r"[^a-z0-9]+", "-", plot.name.lower())[:60].strip("-")
        seen[name] += 1
        plot.name = name if seen[name] == 1 else f"{name}_{seen[name]}"
    return plots


def with_status(run: Run, status: str) -> list[Case]:
    return [case for case in run.cases.values() if case.status == status]


def overview(run: Run, has_opening: bool) -> dict[str, object]:
    """If the page has its opening sentences already, only an alarm adds to them."""
    cases = run.cases.values()
    sentences = findings(run)
    shown = len(alarms(run)) if has_opening else MOST_OPENING
    return {
        "run": run,
        "glance": glance.glance(run),
        "has_host_rows": bool(glance.placed_rows(run)),
        "findings": sentences[:shown],
        "more_findings": sentences[shown:],
        "passed": len(with_status(run, "passed")),
        "failed": with_status(run, "failed"),
        "skipped": grouped(with_status(run, "skipped"), lambda case: case.message),
        "skipped_count": len(with_status(run, "skipped")),
        "flagged": [case for case in cases if case.flags],
        "flags": {f: m for f, m in FLAGS.items() if any(f in c.flags for c in cases)},
        "uneven": [case for case in cases if case.outliers or case.rank_problems],
        "misses": [miss_text(run, miss) for miss in run.misses],
        "undecided": [miss_text(run, miss) for miss in run.undecided],
    }


def render(runs: Sequence[Run], images: Sequence[tuple[Plot, bytes]], notices: list[str]) -> str:
    rows = line_up(runs)
    main = machines.main_rows(rows, runs) if len(runs) > 1 else []
    contrasts = machines.contrasts(rows, runs) if differ(runs) else []
    return templates.render(
        "report/page.html",
        runs=runs,
        contrasts=contrasts,
        main=titles(main),
        machines_differ=differ(runs),
        overviews=[overview(run, bool(contrasts)) for run in runs],
        glance_head=glance.HEAD,
        images=[(plot, base64.b64encode(svg).decode()) for plot, svg in images],
        notices=notices,
        families=grouped(rows, lambda row: row.first.family),
        differences=contexts.differences(runs),
        facts=contexts.side_by_side(runs),
    )
