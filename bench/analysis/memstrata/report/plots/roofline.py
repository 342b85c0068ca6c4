"""The Gather cases under the measured limits of arithmetic and memory."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from ...units import quantity, rate_unit
from ..results import CaseResult, Roofs, Run, grouped
from ..subjects import GATHER
from . import canvas
from .canvas import DASHES, GREY, MARKERS, RING, Legend, Plot, key
from .palette import look

FLOPS = "flops_per_second"
ASKED = "bytes_per_second"
CARRIED = "dram_bytes_per_second"
X_LABELS = {
    CARRIED: "FLOP per byte that DRAM must carry",
    ASKED: "FLOP per byte that the kernel asks for",
}
CAPTION = (
    "The roofs are the best that Flops, Bandwidth and Stream reach in the same run. DRAM's "
    "traffic is known only for cases that exceed the caches, and is the least possible, so random "
    "indices fall far below its roof. Cases with S=4 are left out: they count a complex operation "
    "as one."
)


def gathers(run: Run, traffic: str) -> list[CaseResult]:
    cases = run.select(GATHER)
    return [c for c in cases if c.number("S") != 4 and c.reading(FLOPS) and c.reading(traffic)]


def level_style(name: str) -> dict[str, Any]:
    level = look("level", name.partition(",")[0].lower().replace("fastest read", "any"))
    return {"color": level.colour, "linestyle": level.dash, "linewidth": 1.1}


def memory_legend(roofs: Roofs) -> Legend:
    return [
        (key(**level_style(name)), f"{name}, {quantity(rate, rate_unit(ASKED))}")
        for name, rate in roofs.memory.items()
    ]


def draw_roofs(axes: Axes, roofs: Roofs, x_label: str, points: list[tuple[float, float]]) -> Legend:
    """The axes also take in the points, each of which is an intensity and a rate of flops."""
    arithmetic, memory = roofs.arithmetic, roofs.memory
    intensities = [intensity for intensity, _ in points]
    ridges = [flops / rate for flops in arithmetic.values() for rate in memory.values()]
    left, right = min(intensities + ridges) / 2, max(intensities + ridges) * 3
    top = max(arithmetic.values(), default=right * max(memory.values(), default=0))

    entries = memory_legend(roofs)
    for name, rate in memory.items():
        axes.plot([left, top / rate], [left * rate / 1e9, top / 1e9], **level_style(name))
    for order, (name, flops) in enumerate(arithmetic.items()):
        style: dict[str, Any] = {"color": "black", "linestyle": DASHES[order], "linewidth": 1.8}
        start = flops / max(memory.values()) if memory else left
        axes.plot([start, right], [flops / 1e9] * 2, **style)
        entries.append((key(**style), f"{name}, {quantity(flops, rate_unit(FLOPS))}"))

    rates = [flops for _, flops in points] + [left * rate for rate in memory.values()]
    axes.set(xscale="log", yscale="log", xlabel=x_label, ylabel="GFLOP/s")
    axes.set_xlim(left, right)
    axes.set_ylim(min(rates) / 2e9, max(top, *rates) * 2e-9)
    canvas.log_ticks(axes.xaxis, left, right, most=7)
    canvas.log_ticks(axes.yaxis, *axes.get_ylim())
    return entries


def roofs_over(roofs: Roofs, traffic: str) -> Roofs:
    """Only DRAM's roof says anything of the bytes that DRAM carries."""
    of_dram = {name: rate for name, rate in roofs.memory.items() if name.startswith("DRAM")}
    return roofs._replace(memory=of_dram) if traffic == CARRIED else roofs


def variant_style(variant: str) -> dict[str, Any]:
    own = look("variant", variant)
    return {"color": own.colour, "fillstyle": own.fill, "linestyle": "none"}


def draw_cases(axes: Axes, traffic: str, cases: list[CaseResult], markers: dict[str, str]) -> None:
    def draw(group: list[CaseResult], **style: Any) -> None:
        xs = [case.counters[FLOPS] / case.counters[traffic] for case in group]
        axes.plot(xs, [case.counters[FLOPS] / 1e9 for case in group], **style)

    for (variant, label), group in grouped(cases, lambda c: (variant_of(c), c.label)).items():
        style = variant_style(variant)
        if label in markers:
            draw(group, **style, marker=markers[label], ms=7.5, zorder=4)
        else:
            draw(group, **style, marker="o", ms=4 if markers else 7, zorder=3)
    draw([case for case in cases if case.flags], **RING)


def variant_of(case: CaseResult) -> str:
    return str(case.axes.get("variant", ""))


def plot_run(run: Run, name: str, title: str, markers: dict[str, str]) -> list[Plot]:
    cases = gathers(run, ASKED)
    if not cases or not any(roofs.arithmetic or roofs.memory for roofs in run.roofs):
        return []
    traffics = [traffic for traffic in X_LABELS if gathers(run, traffic)]
    markers = {
        label: mark for label, mark in markers.items() if any(c.label == label for c in cases)
    }
    figure, panels = canvas.new_figure(title, [run], len(traffics), height=4.2)
    entries: Legend = []
    for axes, traffic in zip(panels, traffics, strict=True):
        own = gathers(run, traffic)
        points = [(c.counters[FLOPS] / c.counters[traffic], c.counters[FLOPS]) for c in own]
        entries = draw_roofs(axes, roofs_over(run.roofs[0], traffic), X_LABELS[traffic], points)
        draw_cases(axes, traffic, own, markers)
    for variant in dict.fromkeys(map(variant_of, cases)):
        entries.append((key(**variant_style(variant), marker="o", ms=7), variant))
    for label, marker in markers.items():
        entries.append((key(color=GREY, marker=marker, ls="none"), label))
    canvas.add_legend(panels[-1], entries + canvas.flag_legend(cases))
    return [Plot(name, title, CAPTION, figure)]


def plots(runs: Sequence[Run]) -> list[Plot]:
    """Draws a plot for each run, since each has roofs of its own."""
    labels = dict.fromkeys(c.label for run in runs for c in gathers(run.whole, ASKED) if c.label)
    markers = dict(zip(labels, MARKERS[1:7], strict=False))
    return [p for run in runs for p in plot_run(run, *canvas.own("Roofline", run, runs), markers)]
