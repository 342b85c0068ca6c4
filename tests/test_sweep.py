"""The floors and the draws of examples/tuning."""

import sys
from pathlib import Path

import pytest
from pytest import approx

sys.path.insert(0, str(Path(__file__).parents[1] / "examples" / "tuning"))
import floors
import own_rates
import shapes
import sweep

MIB = 2**20
CONTEXT = {"device_warp_width": 32, "device_line_bytes": 128, "device_caches": [{"bytes": 2**18}]}


def row(family, axes, seconds=1.0, **counters):
    return {"family": family, "axes": axes, "seconds_per_pass": seconds} | counters


def bandwidth(level, size, op, rate):
    return row("Bandwidth", {"level": level, "size": size, "op": op}, bytes_per_second=rate)


ROWS = [
    bandwidth("any", 16 * MIB, "read", 8e12),
    bandwidth("any", 128 * MIB, "read", 2e12),
    bandwidth("any", 16 * MIB, "write", 1e12),
    bandwidth("l1", 2**15, "read", 32e12),
    row("Flops", {"S": 1}, flops_per_second=6e13),
    row("Flops", {"S": 2}, flops_per_second=3e13),
    row("Random", {"op": "load", "size": MIB}, items_per_second=1e11),
    row("Random", {"op": "atomic", "size": MIB}, items_per_second=9e9),
    row("Random", {"op": "atomic", "size": 2 * MIB}, items_per_second=1),
    row("Random", {"op": "atomic", "size": 4 * MIB}, items_per_second=1e9),
    row("AllocGraph", {"vertices": 64}, 100e-6),
    row("AllocGraph", {"vertices": 2**18}, 900e-6),
    row("AllocService", {"mode": "thread", "size": 32}, requests_per_second=1e9),
    row("AllocService", {"mode": "warp", "size": 32}, requests_per_second=4e9),
    row("Gather", {"R": 1}, 12e-6),
    row("Gather", {"R": 100}, 2e-6),
    row("Alloc", {"size": 32}, pairs_per_second=1e9),
    *(
        row("Transfer", {"direction": direction, "size": size}, seconds)
        for direction in ("h2d", "d2h")
        for size, seconds in ((8, 5e-6), (256 * MIB, 4e-3))
    ),
]
RATES = floors.Rates(CONTEXT, ROWS, 2**30)
CPU = {"device_line_bytes": 64, "device_vector_bytes": 64, "device_caches": [{"bytes": 2**15}]}
WINDOW = {"S": 2, "N": 10**6, "K": 100, "D": 1, "R": 10}
STRIDED = {"count": 10**8, "delta": 4, "nruns": 10}


@pytest.mark.parametrize(
    "case, microseconds, bound",
    [
        (row("Stream", {"op": "triad"}, bytes_per_second=3e9), 12 + 1000 + 1000, "memory"),
        (row("Stream", {"op": "read"}, bytes_per_second=8e6), 12 + 1, "launch"),
        (row("Gather", WINDOW), 3 + 416 / 2 + 8, "memory"),
        (row("Gather", WINDOW | {"D": 10**6}), 3 + 2000, "random loads"),
        (row("Gather", WINDOW | {"S": 4}, flops_per_second=3e10), 3 + 4000, "arithmetic"),
        (row("Pattern", STRIDED | {"kernel": "gather"}, label="0"), 3 + 1600, "memory"),
        (row("Pattern", STRIDED | {"kernel": "scatter"}, label="0"), 3 + 1600 + 3200, "memory"),
        (row("Pattern", STRIDED | {"kernel": "scatter"}, label="0,1,2,3"), 3 + 3200, "memory"),
        (row("Transfer", {"direction": "h2d", "size": 64 * MIB}), 5 + 1000, "link"),
        (row("Alloc", {"size": 50}, pairs_per_second=1e6), 12 + 1000, "own rate"),
        (row("Random", {"op": "atomic", "size": 2 * MIB}, items_per_second=3e6), 1000, "own rate"),
        (row("AllocGraph", {"vertices": 2**16}), 75 + 225, "own rate"),
        (
            row("AllocService", {"mode": "warp", "size": 50}, requests_per_second=4e6),
            1012,
            "own rate",
        ),
        (row("Flops", {"S": 1}, 1e-3, peak_fraction=0.4), 400, "peak"),
        (row("Soak", {"size": 2**30}, memory_rate=1e12, memory_seconds=4e-3), 12 + 3000, "memory"),
    ],
)
def test_a_floor_follows_from_the_rates(case, microseconds, bound):
    assert floors.floor(case, RATES) == (approx(microseconds * 1e-6), bound)


@pytest.mark.parametrize(
    "family, window, microseconds",
    [("Scatter", 1, 250), ("Gather", 1, 250), ("Gather", 10**6, 1000)],
)
def test_a_core_loads_an_entry_once_and_within_l1_as_fast_as_a_vector(family, window, microseconds):
    case = row(family, WINDOW | {"D": window})
    expected = approx((3 + microseconds) * 1e-6), "random loads"
    assert floors.floor(case, floors.Rates(CPU, ROWS, 2**30)) == expected


def test_references_are_named_once_and_a_size_is_never_its_own_neighbour():
    rows = [row("Latency", {"level": "any", "size": size}) for size in (4096, 3000)]
    rows += [row("Stream", {"size": 8}), row("Alloc", {"size": 50, "threads": 7})]
    assert " ".join(own_rates.reference_cases(rows, 2**30)) == (
        "Latency size=2048 Latency size=8192 Latency size=4096 Alloc size=32"
    )


@pytest.mark.parametrize("family", ["Alloc", "AllocFill", "AllocDrift", "AllocGraph"])
def test_a_cpu_is_judged_by_our_heap_and_not_by_its_default(family, tmp_path):
    words = shapes.FAMILIES[family](shapes.Draw("1", 2**30, tmp_path))
    assert words.endswith(" heap=memstrata on=cpu")


def test_a_reference_has_the_heap_of_its_case():
    heap = {"heap": "memstrata", "on": "cpu"}
    rows = [row("Alloc", heap | {"size": 50}), row("AllocGraph", heap | {"vertices": 100})]
    words = " ".join(own_rates.reference_cases(rows, 2**30))
    assert words.count("heap=memstrata on=cpu") == 3


def test_a_missing_reference_is_named():
    with pytest.raises(ValueError, match="no case of Alloc with .*64"):
        floors.floor(row("Alloc", {"size": 100}), RATES)


def test_a_filled_heap_is_judged_by_the_lesser_of_its_utilizations():
    case = row("AllocFill", {"heap_size": 8 * MIB}, utilization=0.9, utilization_after_churn=0.5)
    judged = sweep.judge(case, RATES)
    assert (judged.measured, judged.floor, judged.unit, judged.share) == (8, 4, "MiB", 0.5)


def test_bank_conflicts_grow_with_the_window():
    assert floors.bank_conflicts(32, 4) == 1
    assert floors.bank_conflicts(10**4, 4) == approx(3.5, rel=0.05)


@pytest.mark.parametrize("family", shapes.FAMILIES)
def test_the_seed_decides_the_cases(family, tmp_path):
    def drawn(seed):
        draw = shapes.Draw(seed, 2**40, tmp_path, 132)
        return [shapes.FAMILIES[family](draw) for _ in range(8 if family == "Flops" else 1)]

    assert drawn("1") == drawn("1") != drawn("2")


def test_the_report_starts_with_the_worst_case_and_counts_the_good_ones():
    cases = [sweep.Judged("Stream", f"size={n}", n, 1.2, "memory") for n in (1, 3, 2)]
    cases.append(sweep.Judged("Latency", "size=4", 10, 9, floors.OWN_RATE))
    lines = sweep.report(cases).splitlines()
    assert lines[1].split()[0] == "40%" and lines[1].endswith("size=3")
    assert lines[-3].split() == ["by", "hardware", "3", "2", "40%", "60%", "120%"]
    assert lines[-2].split() == ["all", "4", "3", "40%", "75%", "120%"]
