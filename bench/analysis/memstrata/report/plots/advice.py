"""The rankings of bench --advise."""

from collections.abc import Sequence

from ...units import number
from ..results import Ranking, Run
from . import canvas
from .bars import MOST_ROWS, label_rows
from .canvas import COLOURS, GREY, Plot

CAPTION = (
    "The median time for one copy of the mesh, with the range of the repetitions. "
    "Choices of equal rank are tied. The baseline is grey."
)


def plot_ranking(ranking: Ranking, run: Run, runs: Sequence[Run]) -> list[Plot]:
    ranked = ranking.choices
    if not ranked:
        return []
    entries = ranked[:MOST_ROWS]
    baseline = ranking.baseline
    subject = "SpMV" if ranking.subject == "spmv" else canvas.shorten(ranking.subject)
    name, title = canvas.own(f"Advice for {subject}", run, runs)
    figure, (axes,) = canvas.new_figure(title, [run], height=0.9 + 0.24 * len(entries))
    figure.set_figwidth(10)
    scale, unit = (1e3, "ms") if entries[0].seconds >= 1e-3 else (1e6, "µs")
    for row, entry in enumerate(entries):
        colour = GREY if entry.choice == baseline else COLOURS[2 if entry.place == 1 else 0]
        axes.barh(row, entry.seconds * scale, 0.74, fc=colour)
        axes.plot([entry.least_seconds * scale, entry.most_seconds * scale], [row, row], "k")
        gain = "the baseline" if entry.choice == baseline else f"{entry.gain:.2f} times as fast"
        flags = (f"[{flag}]" for flag in entry.case.flags)
        text = " ".join([f"{number(entry.seconds * scale)} {unit}, {gain}", *flags])
        end = entry.most_seconds * scale, row
        axes.annotate(text, end, (5, 0), textcoords="offset points", va="center", size=8)
    label_rows(axes, [f"{entry.place:g}. {entry.choice}" for entry in entries])
    axes.set_xlabel(f"{unit} a pass; lower is better")
    caption = CAPTION + canvas.first(len(ranked), MOST_ROWS, "choices")
    return [Plot(name, title, caption, figure, {entry.case for entry in ranked})]


def plots(runs: Sequence[Run]) -> list[Plot]:
    return [
        plot
        for run in runs
        for ranking in run.rankings
        for plot in plot_ranking(ranking, run, runs)
    ]
