"""--suite=discover and the families that it is made of."""

import ctypes
import json
import os
import resource
import subprocess

import pytest

PR_SET_THP_DISABLE = 41


def test_the_suite_prints_what_it_saves(bench, context, on_gpu, tmp_path):
    if not on_gpu and ("-fsanitize" in context["compiler_flags"] or "cuda_version" in context):
        pytest.skip("a limit on memory keeps the sweeps short, and this build cannot run under one")

    def restrict():
        assert ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0
        if not on_gpu:
            resource.setrlimit(resource.RLIMIT_DATA, (80 << 20, 80 << 20))

    path = tmp_path / "found.json"
    line = f"--suite=discover --benchmark_dry_run --benchmark_out={path}"
    done = subprocess.run(
        bench.command(line),
        capture_output=True,
        text=True,
        check=True,
        preexec_fn=restrict,
        env={**os.environ, "OMP_NUM_THREADS": "1"},
    )
    assert max(map(len, done.stdout.splitlines())) <= 100
    result = json.loads(path.read_text())
    found = result["context"]["discovered"]
    assert result["context"]["complete"]
    for cache in found["caches"]:
        (line,) = [x for x in done.stdout.splitlines() if x.startswith(f"  {cache['name']}  ")][:1]
        assert ("not found" in line[:25]) == (cache["usable_bytes"] is None)
    names = [row["name"] for row in result["benchmarks"]]
    assert len(set(names)) == len(names)
    assert {"Latency", "Translation"} <= {name.split("/")[0] for name in names}
    if not on_gpu:
        assert "Huge pages were asked for and not granted" in done.stdout
        assert all(tlb["pages"] == "small" for tlb in found["tlbs"])
        assert ("CPUs are virtual" in done.stdout) == (found["virtual_cpus"] is True)


@pytest.mark.parametrize("more", ["Latency", "--benchmark_filter=Latency", "--flush-cache"])
def test_the_suite_takes_no_selection(bench, more):
    assert "leave out" in bench(f"--suite=discover {more}", code=2).stderr


def test_translation_verifies_on_the_pages_that_its_name_says(bench, on_gpu):
    for row in bench.rows("Translation size=3MiB,5000KiB"):
        if "pages:huge" in row["name"]:
            assert row.get("huge_page_fraction", 1) >= 0.9
            assert row.get("verified") == 1 or "huge pages" in row["skip_message"]
        else:
            assert row["verified"] == 1 and row.get("huge_page_fraction", 0) == 0
        assert ("pages:" in row["name"]) != on_gpu
    assert "fewer lines" in bench("Translation size=4KiB lines=1000", code=2).stderr


def test_both_probes_of_a_line_verify(bench):
    assert len(bench.verified("CacheLine size=1KiB,67KiB stride=8,128,512")) == 12


def test_phases_are_named_and_count_the_same_accesses(bench, on_gpu):
    pages = "" if on_gpu else "pages=small"
    rows = bench.verified(f"Random op=update size=1MiB phases=1,3,auto {pages}")
    assert [row["name"].partition("/phases:")[2] for row in rows] == ["", "3", "auto"]
    assert [row.get("phase_count") for row in rows] == [None, 3, 1]
    assert len({round(row["items_per_second"] * row["real_time"] * 1e-9) for row in rows}) == 1
