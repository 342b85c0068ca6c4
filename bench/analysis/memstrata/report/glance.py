"""The machine at a glance: one row for each level of its memory."""

from dataclasses import dataclass

from ..results import Case, Run, best
from ..units import byte_size, number, quantity

LEVEL_NAMES = {
    "shared": "Shared memory",
    "l1": "L1",
    "l2": "L2",
    "l3": "L3",
    "dram": "DRAM",
    "host": "Host, over the link",
}
HEAD = ["Level", "Size", "Read bandwidth", "Of peak", "Latency", "Energy"]
MOST_SETS = 6


@dataclass(frozen=True)
class Cell:
    text: str = ""
    case: Case | None = None  # where the figure comes from


def sizes(run: Run) -> dict[str, str]:
    found = {
        f"l{c.level}": (f"{c.instances} × " if c.instances > 1 else "") + byte_size(c.size)
        for c in run.caches
    }
    if size := run.number("device_memory_bytes"):
        found["dram"] = byte_size(size)
    if run.on_gpu and (size := run.number("host_memory_bytes")):
        found["host"] = byte_size(size)
    return found


def figure_cell(case: Case | None) -> Cell:
    return Cell(quantity(case.counters[case.figure], case.unit), case) if case else Cell()


def energy_cell(case: Case | None) -> Cell:
    """With the parts that its meter adds up. Older files do not name them."""
    cell = figure_cell(case)
    parts = ["GPU", "CPU", "DRAM"]
    covered = [part for part in parts if case and case.reading(f"meter_covers_{part.lower()}")]
    return Cell(f"{cell.text}, of {' + '.join(covered)}", case) if covered else cell


def measured(bandwidth: Case | None, latency: Case | None, energy: Case | None) -> list[Cell]:
    share = bandwidth.reading("peak_fraction") if bandwidth else None
    delay = figure_cell(latency)
    if latency and (cycles := latency.reading("latency_cycles")):
        delay = Cell(f"{delay.text}, {cycles:.0f} cycles", latency)
    peak = Cell(f"{number(100 * share, 3)}%") if share else Cell()
    return [figure_cell(bandwidth), peak, delay, energy_cell(energy)]


def level_cases(run: Run, level: str) -> tuple[Case | None, Case | None, Case | None]:
    reads = run.credible("Bandwidth", level=level, op="read")
    if level == "host":
        reads = run.credible("Transfer", direction="h2d")
    return (
        best(reads),
        best(run.credible("Latency", level=level)),
        best(run.credible("Energy", level=level, data="random")),
    )


def glance(run: Run) -> list[list[Cell]]:
    known = sizes(run)
    rows = []
    for level, name in LEVEL_NAMES.items():
        cases = level_cases(run, level)
        if level in known or any(cases):
            rows.append([Cell(name), Cell(known.get(level, "")), *measured(*cases)])

    # The quick suite names sizes, not levels.
    if not any(level_cases(run, level)[:2] != (None, None) for level in ("l1", "l2", "l3", "dram")):
        reads = run.credible("Bandwidth", level="any", op="read")
        chases = run.credible("Latency", level="any")
        sets = sorted({case.number("size") for case in reads + chases})
        for size in sets if len(sets) <= MOST_SETS else (sets[0], sets[-1]):
            bandwidth = best(case for case in reads if case.number("size") == size)
            latency = best(case for case in chases if case.number("size") == size)
            cells = measured(bandwidth, latency, None)
            rows.append([Cell("A working set of"), Cell(byte_size(size)), *cells])
    return rows
