"""A profile's kernels, and the cases of a user's own family, under the measured limits."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from ..naming import varying_names
from ..results import CaseResult, Roofs, Run
from . import canvas, roofline
from .canvas import GREY, Legend, Plot, key
from .roofline import ASKED, FLOPS

MOST_KERNELS = 12
LEAST_SHARE = 0.01
RATE = "level_bytes_per_second"
INSTRUCTIONS = "fp64_instructions_per_second"
CAPTION = (
    "Each kernel stands at the rate of the level that bounds it, and has that level's colour. "
    "The legend gives its share of its limit. "
    "The panel of GB/s needs no flops; the other has the kernels whose flops are known."
)
IN_PROFILE = " A larger dot takes more time. Kernels below 1% of their total time are left out."
Numbered = dict[CaseResult, int]
Place = tuple[float, float]


def kernels(run: Run, space: str) -> list[CaseResult]:
    """Returns the cases that have a rate of bytes. A profile's longest come first."""
    cases = [
        case
        for case in run.cases
        if case.reading(RATE) and case.reading("seconds_per_pass") and "bytes" not in case.counters
        if not run.profiled or case.axes.get("space") == space
    ]
    shares = {case: case.counters.get("run_fraction", 0) for case in cases}
    least = LEAST_SHARE * sum(shares.values())
    return sorted((case for case in cases if shares[case] >= least), key=lambda case: -shares[case])


def flops_range(case: CaseResult) -> tuple[float, ...]:
    """An instruction is one flop or two, so counters give only a range."""
    if flops := case.reading(FLOPS):
        return (flops,)
    instructions = case.reading(INSTRUCTIONS) or 0
    # So few instructions say nothing of the kernel, and would stretch both axes.
    return (instructions, 2 * instructions) if instructions > 1e-3 * case.counters[RATE] else ()


def bytes_per_call(case: CaseResult) -> float:
    return case.counters[RATE] * case.counters["seconds_per_pass"]


def draw_kernels(axes: Axes, cases: Numbered, places: dict[CaseResult, Place]) -> None:
    """The axes must have their limits. Dots that overlap share one label."""
    to_fractions = (axes.transScale + axes.transLimits).transform
    labels: dict[Place, list[str]] = {}
    for case, place in places.items():
        size = 6 + 9 * min(case.counters.get("run_fraction", 0), 1) ** 0.5
        colour = roofline.level_style(case.level or "any")["color"]
        axes.plot(*place, marker="o", ms=size, color=colour, mec="white", mew=0.6, zorder=4)
        near = (p for p in labels if math.dist(to_fractions(p), to_fractions(place)) < 0.04)
        labels.setdefault(next(near, place), []).append(str(cases[case]))
    for place, numbers in labels.items():
        axes.annotate(",".join(numbers), place, (5, -10), textcoords="offset points", zorder=5)


def draw_bandwidths(axes: Axes, roofs: Roofs, cases: Numbered) -> Legend:
    sizes = [bytes_per_call(case) for case in cases]
    left, right = min(sizes) / 3, max(sizes) * 3
    rates = [*roofs.memory.values(), *(case.counters[RATE] for case in cases)]
    for name, rate in roofs.memory.items():
        axes.plot([left, right], [rate / 1e9] * 2, **roofline.level_style(name))
    entries = roofline.memory_legend(roofs)
    needed: dict[str, Any] = {"color": GREY, "marker": "_", "ms": 9, "lw": 1, "zorder": 3}
    wasteful = [case for case in cases if case.reading("traffic_ratio") and case.reading(ASKED)]
    for case in wasteful:
        rates.append(case.counters[ASKED])
        ys = [case.counters[RATE] / 1e9, case.counters[ASKED] / 1e9]
        axes.plot([bytes_per_call(case)] * 2, ys, **needed)
    axes.set(xscale="log", yscale="log", xlabel="Bytes that a call moves", ylabel="GB/s")
    axes.set(xlim=(left, right), ylim=(min(rates) / 2e9, max(rates) * 1.5e-9))
    draw_kernels(axes, cases, {c: (bytes_per_call(c), c.counters[RATE] / 1e9) for c in cases})
    canvas.log_ticks(axes.xaxis, left, right, most=6, label=decimal_bytes)
    canvas.log_ticks(axes.yaxis, *axes.get_ylim())
    return entries + [(key(**needed), "down to its declared bytes")] * bool(wasteful)


def decimal_bytes(size: float) -> str:
    power = min((len(str(round(size))) - 1) // 3, 4)
    return f"{size / 1000**power:g} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"


def draw_arithmetic(axes: Axes, roofs: Roofs, cases: Numbered) -> Legend:
    points = {
        case: [(flops / case.counters[RATE], flops) for flops in flops_range(case)]
        for case in cases
    }
    every_point = [point for own in points.values() for point in own]
    entries = roofline.draw_roofs(axes, roofs, "FLOP per byte", every_point)
    span: dict[str, Any] = {"color": GREY, "lw": 3, "zorder": 3}
    for own in points.values():
        axes.plot([x for x, _ in own], [flops / 1e9 for _, flops in own], **span)
    draw_kernels(axes, cases, {case: (own[0][0], own[0][1] / 1e9) for case, own in points.items()})
    has_range = any(len(own) > 1 for own in points.values())
    return entries + [(key(**span), "if its instructions are all FMAs")] * has_range


def names_of(run: Run, cases: Sequence[CaseResult]) -> dict[CaseResult, str]:
    if run.profiled:
        return {case: case.title for case in cases}
    names = varying_names(cases)
    return {case: f"{case.family} {names[case.name]}" for case in cases}


def plot_space(run: Run, roofs: Roofs, name: str, title: str) -> list[Plot]:
    every_case = kernels(run, roofs.space)
    cases = {case: number for number, case in enumerate(every_case[:MOST_KERNELS], 1)}
    if not cases:
        return []
    with_flops = {case: number for case, number in cases.items() if flops_range(case)}
    figure, panels = canvas.new_figure(title, [run], 2 if with_flops else 1, height=4.2)
    if roofs.space:
        panels[0].set_title(canvas.shorten(roofs.space))
    entries = draw_bandwidths(panels[0], roofs, cases)
    if with_flops:
        entries += draw_arithmetic(panels[1], roofs, with_flops)[len(roofs.memory) :]
    for case, text in names_of(run, list(cases)).items():
        share = case.reading("limit_fraction")
        ending = f", {100 * share:.0f}%" if share else ""
        entries.append((key(ls="none"), f"{cases[case]}  {canvas.shorten(text, 37)}{ending}"))
    canvas.add_legend(panels[-1], entries)
    caption = CAPTION + IN_PROFILE * run.profiled
    caption += canvas.first(len(every_case), MOST_KERNELS, "kernels")
    return [Plot(name, title, caption, figure)]


def plots(runs: Sequence[Run]) -> list[Plot]:
    """Draws a plot for each run, and in a profile for each execution space."""
    return [
        plot
        for run in runs
        for roofs in run.roofs
        for plot in plot_space(run, roofs, *canvas.own("Kernel roofline", run, runs))
    ]
