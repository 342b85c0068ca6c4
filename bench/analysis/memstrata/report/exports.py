"""The page's tables as CSV and LaTeX."""

from collections.abc import Sequence

from ..latex import latex_block
from ..lineup import Row, differ, line_up, titles
from ..results import Run
from ..tables import Block, csv_text, without_empty_columns
from ..units import number, unit_of
from . import glance
from .machines import main_rows

Cell = str | float | None


def percent(share: float | None) -> float | None:
    return 100 * share if share else None


def notes(row: Row) -> str:
    found = (
        (run, [*filter(None, [row.sizes(run)]), *case.notes()]) for run, case in row.cases.items()
    )
    return "; ".join(f"{run.name}: {', '.join(own)}" for run, own in found if own)


def table(rows: Sequence[Row], runs: Sequence[Run], line_end: str) -> list[list[Cell]]:
    head: list[Cell] = ["case", "unit"]
    for run in runs:
        head += [run.name, f"{run.name}{line_end}% of limit"]
    lines = [[*head, f"portability{line_end}%", "notes"]]
    names = titles(rows)
    for row in rows:
        scale, symbol = unit_of(row.first, row.first.figure)
        line: list[Cell] = [names[row], symbol]
        for case in map(row.measured.get, runs):
            line += (
                [scale * (case.value or 0), percent(case.share_of_limit)] if case else [None] * 2
            )
        lines.append([*line, percent(row.portability(runs)) if differ(runs) else None, notes(row)])
    return lines


def as_csv(rows: Sequence[Row], runs: Sequence[Run]) -> str:
    """With each run's own name of the case, by which its file can be searched."""
    names = [[f"name in {run.name}" for run in runs]]
    names += [[row.cases[run].name if run in row.cases else "" for run in runs] for row in rows]
    return csv_text(
        [*line, *more] for line, more in zip(table(rows, runs, " "), names, strict=True)
    )


def as_latex(rows: Sequence[Row], runs: Sequence[Run]) -> str:
    def text(cell: Cell) -> str:
        return number(cell, 3) if isinstance(cell, int | float) else cell or ""

    lines = [list(map(text, line)) for line in table(rows, runs, "\n")]
    about = "; ".join(f"{run.name}: {run.summary()}" for run in runs)
    block = Block(about, lines, "ll" + "r" * (2 * len(runs) + 1) + "l")
    return latex_block(without_empty_columns(block) if rows else block)


def levels(runs: Sequence[Run]) -> Block:
    lines = [["Run", *glance.HEAD, "notes"]]
    for run in runs:
        for row in glance.glance(run):
            flags = dict.fromkeys(flag for cell in row if cell.case for flag in cell.case.flags)
            lines.append([run.name, *(cell.text for cell in row), ", ".join(flags)])
    return Block("The best case of each level", lines, "llrrrrrl")


def tables(runs: Sequence[Run]) -> dict[str, str]:
    """By the names of their files."""
    rows = line_up(runs)
    main, by_level = main_rows(rows, runs), levels(runs)
    return {
        "machines.csv": as_csv(main, runs),
        "machines.tex": as_latex(main, runs),
        "levels.csv": csv_text(by_level.rows),
        "levels.tex": latex_block(
            without_empty_columns(by_level) if by_level.rows[1:] else by_level
        ),
        "cases.csv": as_csv(rows, runs),
    }
