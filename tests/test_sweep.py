"""The floors and the draws of examples/tuning."""

import sys
from pathlib import Path

import pytest
from pytest import approx

sys.path.insert(0, str(Path(__file__).parents[1] / "examples" / "tuning"))
import floors
import shapes
import sweep

MIB = 2**20
CONTEXT = {"device_warp_width": 32, "device_line_bytes": 128, "device_caches": [{"bytes": 2**18}]}


def row(family, axes, seconds=1.0, **counters):
    return {"family": family, "axes": axes, "seconds_per_pass": seconds} | counters


def bandwidth(level, size, op, rate):
    return row("Bandwidth", {"level": level, "size": size, "op": op}, bytes_per_second=rate)


RATES = floors.Rates(
    CONTEXT,
    [
        bandwidth("any", 16 * MIB, "read", 8e12),
        bandwidth("any", 128 * MIB, "read", 2e12),
        bandwidth("any", 16 * MIB, "write", 1e12),
        bandwidth("l1", 2**15, "read", 32e12),
        row("Flops", {"S": 1}, flops_per_second=6e13),
        row("Flops", {"S": 2}, flops_per_second=3e13),
        row("Random", {"size": MIB}, items_per_second=1e11),
        row("Gather", {"R": 1}, 12e-6),
        row("Gather", {"R": 100}, 2e-6),
        row("Alloc", {"size": 32}, pairs_per_second=1e9),
        *(
            row("Transfer", {"direction": direction, "size": size}, seconds)
            for direction in ("h2d", "d2h")
            for size, seconds in ((8, 5e-6), (256 * MIB, 4e-3))
        ),
    ],
)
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
    ],
)
def test_a_floor_follows_from_the_rates(case, microseconds, bound):
    assert floors.floor(case, RATES) == (approx(microseconds * 1e-6), bound)


def test_bank_conflicts_grow_with_the_window():
    assert floors.bank_conflicts(32, 4) == 1
    assert floors.bank_conflicts(10**4, 4) == approx(3.5, rel=0.05)


@pytest.mark.parametrize("family", shapes.FAMILIES)
def test_the_seed_decides_the_cases(family, tmp_path):
    def drawn(seed):
        return shapes.FAMILIES[family](shapes.Draw(seed, 2**40, tmp_path))

    assert drawn("1") == drawn("1") != drawn("2")


def test_the_report_starts_with_the_worst_case_and_counts_the_good_ones():
    cases = [sweep.Judged("Stream", f"size={n}", n, 1.2, "memory") for n in (1, 3, 2)]
    lines = sweep.report(cases).splitlines()
    assert lines[1].split()[0] == "40%" and lines[1].endswith("size=3")
    assert lines[-2].split() == ["all", "3", "2", "40%", "60%", "120%"]
