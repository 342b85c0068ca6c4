"""examples/solver/, built against an installed copy as a user would, and then run."""

import re
from pathlib import Path

import pytest
from manual import Reader
from support import ONCE, SOURCE, run

TRIANGLES = SOURCE / "examples/matrices/triangles.mtx"
POINTS = SOURCE / "examples/matrices/triangles_coord.mtx"


@pytest.fixture(scope="module")
def solver(reader: Reader) -> Path:
    """The example, as the commands of its README build it."""
    reader.follow("examples/solver/README.md")
    return reader.folder("examples/solver/README.md") / "build-solver/solver"


def iterations(output: str) -> list[int]:
    assert "The solutions agree" in output
    return [int(line.split()[-2]) for line in output.splitlines() if " order, " in line]


def test_the_library_needs_nothing_of_the_harness(solver: Path) -> None:
    needed = " ".join(re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", solver).stdout))
    assert "libc.so" in needed
    assert not re.search("benchmark|hwloc|simdjson|nvidia-ml", needed)


@pytest.mark.parametrize("options", ["order=hilbert", "order=rcm layout=tiles"])
def test_its_own_mesh_is_solved_alike_three_times(solver: Path, options: str) -> None:
    output = run(solver, "side=12", *options.split()).stdout
    # Each of the seven directions has two entries an edge.
    entries = 12**3 + 2 * (3 * 11 * 12 * 12 + 3 * 11 * 11 * 12 + 11**3)
    assert output.startswith(f"1728 rows and {entries} entries") and options in output
    counts = iterations(output)
    assert len(counts) == 3 and min(counts) > 20 and max(counts) - min(counts) <= 2


def test_it_applies_the_order_that_bench_wrote(
    solver: Path, installed: Path, tmp_path: Path
) -> None:
    order = tmp_path / "order.mtx"
    case = "Gather", f"matrix={TRIANGLES}", f"coords={POINTS}", "copies=1", *ONCE
    run(installed / "bin/bench", *case, f"--order-out={order}")
    assert len(iterations(run(solver, f"matrix={TRIANGLES}", f"order={order}").stdout)) == 3
    assert "order of this matrix has 27" in run(solver, "side=3", f"order={order}", code=2).stderr


def test_it_refuses_what_it_cannot_solve(solver: Path, tmp_path: Path) -> None:
    lopsided = tmp_path / "lopsided.mtx"
    lopsided.write_text("%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n")
    assert "symmetric" in run(solver, f"matrix={lopsided}", code=2).stderr
    assert "none.mtx: cannot open it" in run(solver, "matrix=none.mtx", code=2).stderr
    assert "usage" in run(solver, "side=ten", code=2).stderr
