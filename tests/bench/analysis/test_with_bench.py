"""The files that today's bench writes."""

import html
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from nvml_hidden import nvml_hidden  # noqa: F401

from memstrata.report import data

GOOGLES = Path(os.environ.get("GOOGLE_BENCHMARK_COMPARE", "/usr/share/benchmark/compare.py"))
MATRICES = Path(__file__).parents[3] / "examples" / "matrices"
CASES = "Stream copy 1MiB Gather N=1e4 K=4 D=1,4,16 R=1 Latency size=16KiB,64KiB Flops S=1"


@pytest.fixture
def measure(tmp_path):
    def run(name, line, program="BENCH", code=0):
        quick = "--benchmark_min_time=1x --benchmark_min_warmup_time=0 --benchmark_repetitions=3"
        command = [os.environ[program], *f"{line} {quick} --benchmark_out={name}".split()]
        done = subprocess.run(command, capture_output=True, cwd=tmp_path, timeout=600)
        assert done.returncode == code, done.stderr
        return tmp_path / name

    return run


def test_repetitions_and_aggregates_are_drawn(measure, report, tmp_path):
    files = (
        measure("a.json", CASES),
        measure("b.json", f"{CASES} --benchmark_report_aggregates_only"),
    )
    report(*files, "-o", "page.html", "--plots", "plots")
    names = {path.stem for path in (tmp_path / "plots").iterdir()}
    assert {"latency", "gather-d", "roofline-a", "roofline-b", "stream-cases"} <= names


@pytest.mark.usefixtures("idle_cores")
def test_the_walk_through_renumbers_a_mesh_as_bench_did(measure, report, tmp_path):
    def example(script, *arguments):
        subprocess.run([sys.executable, MATRICES / script, *arguments], cwd=tmp_path, check=True)

    def distance(line):
        rows = json.loads(measure("one.json", f"Gather copies=1 {line}").read_text())["benchmarks"]
        return rows[0]["index_distance_mean"]

    example("make_grid.py", "grid", "9")
    line = "--advise=grid.mtx coords=grid_coord.mtx copies=2 --advise-out=order.mtx"
    advised = measure("advice.json", line)
    report(advised, "-o", "page.html", "--plots", "plots")
    names = {path.stem for path in (tmp_path / "plots").iterdir()}
    assert names - {"roofline"} == {f"advice-for-{s}" for s in ("spmv", "gather", "scatter")}
    sentence = json.loads(advised.read_text())["context"]["advice"]["recommendation"]
    assert sentence in html.unescape((tmp_path / "page.html").read_text())

    example("renumber.py", "grid.mtx", "order.mtx", "renumbered.mtx")
    order = re.search(r"order=\w+", (tmp_path / "order.mtx").read_text())[0]
    as_bench_has_it = distance(f"matrix=grid.mtx coords=grid_coord.mtx {order}")
    assert distance("matrix=renumbered.mtx") == as_bench_has_it


@pytest.mark.skipif(not GOOGLES.exists(), reason=f"{GOOGLES} is not installed")
@pytest.mark.parametrize(
    ("line", "code"), [("Faulty none,wrong", 1), ("--suite=quick", 0)], ids=["failed", "skipped"]
)
def test_google_benchmarks_compare_reads_our_files(measure, line, code):
    files = [measure(name, line, "FAULTY_BENCH", code) for name in ("a.json", "b.json")]
    command = [sys.executable, GOOGLES, "--no-color", "benchmarks", *files]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert "Faulty/fault:none_mean" in done.stdout


def test_the_page_leaves_out_only_the_private_keys_of_a_context(measure):
    path = measure("a.json", "Faulty none", "FAULTY_BENCH")
    written = json.loads(path.read_text())["context"].keys()
    shown = {key.partition(".")[0] for key, _ in data.load([path]).contexts}
    # Google Benchmark's caches repeat device_caches.
    left_out = written - shown - {"device_uuid", "gpu_uuid"}
    assert left_out == {"executable", "command_line", "caches"}
