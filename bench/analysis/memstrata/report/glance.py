"""The machine at a glance: one row for each level of its memory."""

from dataclasses import dataclass

from ..units import byte_size, counted, number, quantity
from .results import CaseResult, Run, best, grouped
from .subjects import BANDWIDTH, ENERGY, LATENCY, TRANSFER

LEVEL_NAMES = {
    "shared": "Shared memory",
    "l1": "L1",
    "l2": "L2",
    "l3": "L3",
    "dram": "DRAM",
    "host": "Host, over PCIe or NVLink",
}
OWN_LEVELS = "l1", "l2", "l3", "dram"
HEAD = ["Level", "Size", "Read bandwidth", "Of peak", "Latency", "Energy"]
MOST_SETS = 6


@dataclass(frozen=True)
class Cell:
    text: str = ""
    case: CaseResult | None = None  # The text comes from this case.


def sizes(run: Run) -> dict[str, str]:
    found = {
        f"l{c.level}": (f"{c.instances} × " if c.instances > 1 else "") + byte_size(c.size)
        for c in run.caches
    }
    if size := run.device_memory_bytes:
        found["dram"] = byte_size(size)
    if run.on_gpu and (size := run.host_memory_bytes):
        found["host"] = byte_size(size)
    return found


def metric_cell(case: CaseResult | None) -> Cell:
    return Cell(quantity(case.counters[case.metric], case.unit), case) if case else Cell()


def energy_cell(case: CaseResult | None) -> Cell:
    """Also names the parts that its meter adds up."""
    cell = metric_cell(case)
    parts = ["GPU", "CPU", "DRAM"]
    covered = [part for part in parts if case and case.reading(f"meter_covers_{part.lower()}")]
    return Cell(f"{cell.text}, of {' + '.join(covered)}", case) if covered else cell


def measured(
    bandwidth: CaseResult | None, latency: CaseResult | None, energy: CaseResult | None
) -> list[Cell]:
    share = bandwidth.reading("peak_fraction") if bandwidth else None
    delay = metric_cell(latency)
    if latency and (cycles := latency.reading("latency_cycles")):
        delay = Cell(f"{delay.text}, {cycles:.0f} cycles", latency)
    peak = Cell(f"{number(100 * share, 3)}%") if share else Cell()
    return [metric_cell(bandwidth), peak, delay, energy_cell(energy)]


def level_cases(
    run: Run, level: str
) -> tuple[CaseResult | None, CaseResult | None, CaseResult | None]:
    reads = run.credible(BANDWIDTH, level=level, op="read")
    if level == "host":
        reads = run.credible(TRANSFER, direction="h2d")
    return (
        best(reads),
        best(run.credible(LATENCY, level=level)),
        best(run.credible(ENERGY, level=level, data="random")),
    )


def host_sizes(run: Run, node: int | None) -> dict[str, str]:
    """Returns those of a NUMA node, or of the whole host. A GPU's file lacks the host's caches."""
    found = {} if run.on_gpu else sizes(run)
    memory = run.host_memory_bytes
    if node is not None and run.node_memory_bytes:
        found = {f"l{c.level}": f"{byte_size(c.size)} each" for c in run.caches if not run.on_gpu}
        memory = run.node_memory_bytes.get(node, 0)
    return found | ({"dram": byte_size(memory)} if memory else {})


def host_rows(run: Run, node: int | None, cases: list[CaseResult]) -> list[list[Cell]]:
    known = host_sizes(run, node)
    rows = []
    for level in OWN_LEVELS:
        own = [case for case in cases if case.axes.get("level") == level]
        reads = [c for c in own if BANDWIDTH.includes(c) and c.axes.get("op") == "read"]
        # A case that names no count has all the threads.
        counts = grouped(reads, lambda c: c.number("threads") or run.host_threads)
        threads = max(counts, default=0)
        latency = best(case for case in own if LATENCY.includes(case))
        if reads or latency:
            name = f"Host {LEVEL_NAMES[level]}" + ("" if node is None else f", node {node}")
            name += f", {counted(threads, 'thread')}" if threads else ""
            cells = measured(best(counts.get(threads, [])), latency, None)
            rows.append([Cell(name), Cell(known.get(level, "")), *cells])
    return rows


def placed_rows(run: Run) -> list[list[Cell]]:
    """Returns the host's levels, from the cases whose threads used their own memory."""
    local = [
        case
        for case in run.cases
        if case.placed and case.credible
        if case.axes.get("cpu_node") == case.axes.get("memory_node")
    ]
    nodes = grouped(local, lambda c: c.number("cpu_node") if "cpu_node" in c.axes else None)
    order = sorted(nodes, key=lambda node: -1 if node is None else node)
    return [row for node in order for row in host_rows(run, node, nodes[node])]


def glance(run: Run) -> list[list[Cell]]:
    known, of_host = sizes(run), placed_rows(run)
    rows = []
    for level, name in LEVEL_NAMES.items():
        cases = level_cases(run, level)
        # Above the host's rows, a CPU's level with nothing but a size would look unmeasured.
        if any(cases) or (level in known and (run.on_gpu or not of_host)):
            rows.append([Cell(name), Cell(known.get(level, "")), *measured(*cases)])

    # The quick suite names sizes, not levels.
    if not any(level_cases(run, level)[:2] != (None, None) for level in OWN_LEVELS):
        reads = run.credible(BANDWIDTH, level="any", op="read")
        chases = run.credible(LATENCY, level="any")
        sets = sorted({case.number("size") for case in reads + chases})
        for size in sets if len(sets) <= MOST_SETS else (sets[0], sets[-1]):
            bandwidth = best(case for case in reads if case.number("size") == size)
            latency = best(case for case in chases if case.number("size") == size)
            cells = measured(bandwidth, latency, None)
            rows.append([Cell("A working set of"), Cell(byte_size(size)), *cells])
    return rows + of_host
