"""Results with cases on chosen parts of the host."""

import pytest
from made_up import CPU, GPU, case, in_dram, result

from memstrata.report.exports import levels
from memstrata.report.findings import findings
from memstrata.report.page import draw, render
from memstrata.report.subjects import LATENCY

READ = "Bandwidth/level:dram/size:1024/op:read/block:auto"


def on(threads, cpu_node, memory_node):
    return f"space:host/threads:{threads}/cpu_node:{cpu_node}/memory_node:{memory_node}"


def two_sockets(**context):
    rates = {(8, 0, 0): 400, (8, 0, 1): 120, (8, 1, 0): 110, (8, 1, 1): 370}
    rates |= {(1, 0, 0): 100, (2, 0, 0): 200, (4, 0, 0): 390}
    cases = [in_dram(f"{READ}/{on(*place)}", 1e9 * rate) for place, rate in rates.items()]
    for load, latency in (100, 300), (0, 100), (50, 130):
        name = f"Latency/level:dram/size:1024/load:{load}/{on(8, 0, 0)}"
        cases.append(case(name, latency, figure="latency_ns", load_bytes_per_second=4e9 * load))
    return result(in_dram(READ, 300e9), *cases, **context)


def test_each_plot_has_its_cases(load):
    axes = {plot.name: plot.figure.axes[0] for plot in draw(load(two_sockets()))}
    assert axes["node-to-node"].images[0].get_array().round().tolist() == [[400, 120], [110, 370]]
    assert axes["threads"].lines[0].get_xydata().round().tolist() == [
        [1, 100],
        [2, 200],
        [4, 390],
        [8, 400],
    ]
    assert axes["loaded-latency"].lines[0].get_xydata().round().tolist() == [
        [0, 100],
        [200, 130],
        [400, 300],
    ]


@pytest.mark.parametrize(
    ("rates", "starred"),
    [
        ({16: [100], 12: [95], 8: [94]}, ["12"]),
        ({1: [96], 2: [100], 4: [80]}, ["1"]),
        ({1: [50], 2: [94], 4: [100]}, []),
        ({1: [50], 2: [20, 98, 99], 4: [100]}, ["2"]),
    ],
)
def test_the_count_that_saturates_is_the_consoles(load, rates, starred):
    cases = (case(f"{READ}/{on(threads, 0, 0)}", *own) for threads, own in rates.items())
    (plot,) = (plot for plot in draw(load(result(*cases))) if plot.name == "threads")
    (axes,) = plot.figure.axes
    stars = [str(line.get_xdata()[0]) for line in axes.lines if line.get_marker() == "*"]
    assert stars == [text.get_text() for text in axes.texts] == starred
    assert bool(axes.get_legend()) == bool(starred) and "within 5%" in plot.caption


def test_a_gpus_loaded_latency_is_a_curve_and_not_its_dram_latency(load):
    name = "Latency/level:dram/size:1024"
    loaded = [
        case(f"{name}/load:{share}", ns, figure="latency_ns", load_bytes_per_second=3e10 * share)
        for share, ns in ((50, 460), (100, 1360))
    ]
    report = load(result(*loaded, case(name, 340, figure="latency_ns")))
    assert [chase.name for chase in report.runs[0].select(LATENCY)] == [name]
    (plot,) = (plot for plot in draw(report) if plot.name == "loaded-latency")
    assert plot.figure.axes[0].lines[0].get_xydata().round().tolist() == [[1500, 460], [3000, 1360]]


def test_the_hosts_figures_are_not_the_gpus(load):
    (run,) = load(two_sockets()).runs
    assert run.roofs[0].memory == {"DRAM": 300e9}


def level_rows(report):
    return [[row[1], row[2], row[3], row[5]] for row in levels(report.runs).rows[1:]]


def test_the_levels_of_each_node_are_of_its_own_memory_and_most_threads(load):
    def chase(memory_node, ns):
        name = f"Latency/level:dram/size:1024/cpu_node:1/memory_node:{memory_node}"
        return case(name, ns, figure="latency_ns")

    rates = {(8, 1, 1): 370, (8, 1, 0): 500, (4, 0, 0): 410, (8, 0, 0): 400}
    cases = [case(f"{READ}/{on(*place)}", 1e9 * rate) for place, rate in rates.items()]
    cases.append(case(f"Bandwidth/level:l3/size:1024/op:read/{on(8, 0, 0)}", 900e9))
    nodes = [{"node": n, "memory_bytes": (n + 1) << 30} for n in range(2)]
    report = load(result(*cases, chase(1, 90), chase(0, 80), **CPU, host_nodes=nodes))
    assert level_rows(report) == [
        ["Host L3, node 0, 8 threads", "16 MiB each", "900.0 GB/s", ""],
        ["Host DRAM, node 0, 8 threads", "1 GiB", "400.0 GB/s", ""],
        ["Host DRAM, node 1, 8 threads", "2 GiB", "370.0 GB/s", "90.00 ns"],
    ]
    assert "of the most threads measured" in render(report, [])


def test_the_hosts_levels_stay_apart_from_the_gpus(load):
    document = two_sockets(**GPU, device_memory_bytes=80 << 30, host_threads=16)
    document["benchmarks"] += case("Bandwidth/level:l2/size:1024/op:read/space:host", 700e9)
    assert level_rows(load(document)) == [
        ["L2", "50 MiB", "", ""],
        ["DRAM", "80 GiB", "300.0 GB/s", ""],
        ["Host L2, 16 threads", "", "700.0 GB/s", ""],
        ["Host DRAM, node 0, 8 threads", "", "400.0 GB/s", ""],
        ["Host DRAM, node 1, 8 threads", "", "370.0 GB/s", ""],
    ]


def test_the_page_opens_with_a_suspect_and_keeps_its_text(load):
    verdicts = [{"part": "<b>node 1", "verdict": "suspect", "reasons": ["slow", "<i>too"]}, 7]
    report = load(two_sockets(verdict=verdicts))
    assert findings(report.runs[0])[0] == "Suspect: <b>node 1."
    page = render(report, [])
    assert "slow<br>&lt;i&gt;too" in page
    assert "<b>node" not in page
