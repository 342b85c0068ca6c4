"""Orders, layouts and Scatter."""

import io
import os
import random
import re
import signal
import subprocess
import tarfile
import time
from pathlib import Path

import pytest

MATRICES = Path(__file__).parents[2] / "examples" / "matrices"
MESH = MATRICES / "triangles.mtx"
POINTS = MATRICES / "triangles_coord.mtx"
QUICK = "--benchmark_min_time=1x --benchmark_min_warmup_time=0"


def write_matrix(path, rows, columns, entries):
    lines = "".join(f"{i + 1} {j + 1}\n" for i, j in entries)
    banner = "%%MatrixMarket matrix coordinate pattern general"
    path.write_text(f"{banner}\n{rows} {columns} {len(entries)}\n{lines}")
    return path


@pytest.fixture
def rectangle(tmp_path):
    return write_matrix(tmp_path / "wide.mtx", 2, 5, [(0, 0), (0, 4), (1, 2)])


def per_pass(row, counter):
    return round(row[counter] * row["seconds_per_pass"])


def test_the_released_choices_stay_out_of_names(bench):
    def names(words):
        return bench(f"--benchmark_list_tests Gather matrix={MESH} {words}").stdout.split()

    (released,) = names("")
    assert names(f"order=file layout=csr components=1 fields=apart coords={POINTS}") == [released]
    assert names("components=2 copies=1")[1].endswith("/copies:1/components:2/fields:interleaved")
    assert re.fullmatch(
        re.escape(released) + r"/order:hilbert/coords:triangles_coord\.mtx@\w{8}/layout:tiles",
        *names(f"coords={POINTS} layout=tiles"),
    )


@pytest.mark.parametrize(("family", "items"), [("Gather", 2), ("Scatter", 1)])
def test_every_order_and_layout_does_the_same_work(bench, family, items):
    rows = bench.verified(
        f"{family} matrix={MESH} coords={POINTS} copies=5 order=file,random,hilbert"
        " layout=csr,sell,tiles components=3"
    )
    assert len(rows) == 18
    assert {per_pass(row, "items_per_second") for row in rows} == {5 * 206 * 3 * items}
    assert all(("order_seconds" in row) == ("/order:" in row["name"]) for row in rows)
    assert all(row["prepare_seconds"] > 0 for row in rows if "layout:tiles" in row["name"])


def test_scatter_runs_on_windows_in_every_variant(bench):
    variants = "variant=atomic,scatter_view,coloured,transposed,tuned"
    rows = bench.verified(f"Scatter S=1,2 N=1003 K=1,9 D=1,40,1003 R=1 {variants}")
    assert {per_pass(row, "items_per_second") for row in rows} == {1003, 9027}
    (row,) = bench.verified("Scatter N=1000 K=3 D=9 variant=atomic layout=csr")
    assert per_pass(row, "bytes_per_second") == 3000 * (4 + 16) + 2 * 1000 * 8


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Gather order=rcm", "give matrix= too"),
        ("Gather layout=sell", "give matrix= too"),
        ("Gather matrix={mesh} order=hilbert", "give coords=FILE"),
        ("Gather matrix={mesh} coords={mesh}", "dense array"),
        ("Gather matrix={one} coords={points}", "has 36 points, but"),
        ("Gather matrix={mesh} layout=sell variant=plain", "variant=tuned or paired"),
        ("Gather matrix={mesh} components=2 F=2", "U and F of 1"),
        ("Scatter matrix={wide} coords={points}", "has 2 rows and 5 columns"),
        ("Scatter variant=coloured layout=tiles", "takes layout=csr or sell"),
        ("Scatter N=1e9 K=64", "N times K"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(bench, rectangle, tmp_path, line, cause):
    one = write_matrix(tmp_path / "one.mtx", 1, 1, [(0, 0)])
    before = one.read_text()
    line = line.format(mesh=MESH, points=POINTS, wide=rectangle, one=one)
    assert cause in bench(line, code=2).stderr
    assert one.read_text() == before


def test_a_column_that_every_row_has_cannot_be_coloured(bench, tmp_path):
    star = write_matrix(tmp_path / "star.mtx", 20_000, 1, [(i, 0) for i in range(20_000)])
    line = f"Scatter matrix={star} copies=1"
    assert "more than 1024 colours" in bench(line, "variant=coloured", code=2).stderr
    bench.verified(line, "variant=tuned")


@pytest.mark.skipif(os.environ.get("UNPACKS") != "1", reason="this build has no libarchive")
def test_a_suitesparse_archive_gives_the_matrix_and_its_points(bench, tmp_path):
    archive = tmp_path / "triangles.tar.gz"
    with tarfile.open(archive, "w:gz") as packed:
        for path in POINTS, MESH:
            packed.add(path, f"triangles/{path.name}")
        packed.addfile(tarfile.TarInfo("triangles/triangles_b.mtx"), io.BytesIO())
    listed = "--benchmark_list_tests Gather matrix={} coords={}"
    assert (
        bench(listed.format(archive, archive)).stdout == bench(listed.format(MESH, POINTS)).stdout
    )


@pytest.mark.skipif(os.environ.get("PARTITIONS") != "1", reason="this build has no METIS")
def test_a_signal_while_metis_runs_keeps_the_finished_cases(bench, tmp_path):
    pick = random.Random(1).randrange
    entries = [(i, pick(100_000)) for i in range(100_000) for _ in range(3)]
    graph = write_matrix(tmp_path / "graph.mtx", 100_000, 100_000, entries)
    line = f"Gather matrix={graph} copies=1 order=file,partition {QUICK}"
    with subprocess.Popen(bench.command(line), stdout=subprocess.PIPE, text=True) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        if not children.exists():
            pytest.skip("this kernel does not list a process's children")
        while not children.read_text():
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(signal.SIGTERM)
        assert "1 verified" in process.communicate(timeout=60)[0]
    assert process.returncode == 128 + signal.SIGTERM
