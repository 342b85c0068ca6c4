"""bench-predict --advise, which ranks predictions as bench --advise ranks measurements."""

import json
import random

import pytest
from pytest import approx


@pytest.fixture
def shuffled(programs):
    """Writes mesh.mtx, a square grid whose nodes are numbered at random."""
    side = 90
    number = random.Random(1).sample(range(1, side * side + 1), side * side)
    entries = [
        f"{number[i]} {number[j]}\n"
        for i in range(side * side)
        for j in (i - side, i - 1, i, i + 1, i + side)
        if 0 <= j < side * side
    ]
    head = f"%%MatrixMarket matrix coordinate pattern general\n{side**2} {side**2} {len(entries)}\n"
    (programs.folder / "mesh.mtx").write_text(head + "".join(entries))


@pytest.mark.usefixtures("shuffled")
def test_the_advice_ranks_the_predictions_and_writes_the_order(programs):
    command = "bench-predict gpu.json --advise=mesh.mtx order=rcm copies=400 operation=spmv,gather"
    text = programs.run(f"{command} --advise-out=order.mtx --benchmark_out=advice.json").stdout
    assert text.startswith("Predicted, not measured")
    for part in "Use order=rcm.", "One SpMV over one copy", "The order is in order.mtx", "high":
        assert part in text
    assert "break-even" not in text and "Not ranked, 1 case with variant=vendor" not in text
    assert "\n8100 1\n" in (programs.folder / "order.mtx").read_text()

    result = programs.load("advice.json")
    rows = {row["name"]: row for row in result["benchmarks"]}
    spmv, gather = result["context"]["advice"]["rankings"]
    assert spmv["baseline"] == "order=file variant=plain"
    assert len(gather["entries"]) == 6
    for entry in spmv["entries"] + gather["entries"]:
        row = rows[entry["name"]]
        assert entry["seconds"] == approx(row["seconds_per_pass"] / 400)
        assert entry["most_seconds"] == approx(row["most_seconds_per_pass"] / 400)
        assert not entry.keys() & {"prepare_seconds", "passes_to_pay"}


@pytest.mark.parametrize("model", ["gpu", "cpu"])
def test_all_three_operations_get_advice_for_one_copy(programs, model):
    done = programs.run(f"bench-predict {model}.json --advise=grid.mtx --benchmark_format=json")
    result = json.loads(done.stdout)
    rankings = result["context"]["advice"]["rankings"]
    assert [ranking["subject"] for ranking in rankings] == ["spmv", "gather", "scatter"]
    assert all("recommended" in ranking for ranking in rankings)
    assert {row["axes"]["copies"] for row in result["benchmarks"]} == {1}


def test_advice_that_a_long_row_prevents_names_that_row(programs):
    entries = "".join(f"1 {column}\n" for column in range(1, 1101))
    head = "%%MatrixMarket matrix coordinate pattern general\n1100 1100 1100\n"
    (programs.folder / "long.mtx").write_text(head + entries)
    assert "rows of up to 1024 entries, not 1100" in programs.refusal("cpu.json --advise=long.mtx")


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("--advise=grid.mtx", "give a model first"),
        ("gpu.json --advise=none.mtx", "none.mtx"),
        ("gpu.json --advise=grid.mtx layout=sell", "chooses its own cases"),
        ("gpu.json --advise=grid.mtx Gather", "chooses its own cases"),
        ("gpu.json --advise=grid.mtx --advise-out=grid.mtx", "grid.mtx"),
        ("gpu.json --advise=grid.mtx --advise-out=gpu.json", "gpu.json"),
        ("gpu.json cpu.json --advise=grid.mtx --advise-out=order.mtx", "give one model"),
        ("gpu.json --advise=grid.mtx --advise-out=a.json --benchmark_out=a.json", "same file"),
        ("gpu.json Stream --advise-out=order.mtx", "needs --advise"),
    ],
)
def test_bad_usage_is_named_and_harms_no_file(programs, arguments, cause):
    before = {path: path.read_bytes() for path in programs.folder.iterdir()}
    assert cause in programs.refusal(arguments)
    assert {path: path.read_bytes() for path in programs.folder.iterdir()} == before
