import csv
import io
import json
import os
import subprocess
from pathlib import Path

import pytest


def test_the_context_explains_the_run(bench):
    context = bench.document("Stream copy 64 --seed=7 --benchmark_context=rack=12")["context"]
    assert (context["memstrata_format"], context["seed"], context["rack"]) == (1, 7, "12")
    assert context["complete"] is True
    assert "--seed=7" in context["command_line"]
    for key in ("memstrata_commit", "device_name", "kokkos_version", "compiler", "binding"):
        assert context[key]


def test_repetitions_have_statistics(bench):
    rows = bench.rows("Stream copy 1MiB --benchmark_repetitions=3 --benchmark_min_time=4x")
    assert [row.get("aggregate_name") for row in rows[3:]] == ["mean", "median", "stddev", "cv"]
    assert [row["iterations"] for row in rows[:3]] == [4, 4, 4]
    assert rows[3]["real_time"] == pytest.approx(sum(row["real_time"] for row in rows[:3]) / 3)
    only = bench.rows(
        "Stream copy 1MiB --benchmark_repetitions=3 --benchmark_report_aggregates_only=true"
    )
    assert len(only) == 4


def test_interleaved_repetitions_stay_with_their_case(bench):
    rows = bench.rows(
        "Stream copy 64,128,256 --benchmark_repetitions=3 --benchmark_enable_random_interleaving"
    )
    for row in (row for row in rows if row["run_type"] == "iteration"):
        size = int(row["name"].split("/")[2].removeprefix("size:"))
        assert row["bytes_per_second"] * row["seconds_per_pass"] == pytest.approx(2 * size)
    assert len(rows) == 21


def test_csv_keeps_every_familys_counters(bench):
    text = bench("Stream copy 64 VectorAdd 1 --benchmark_format=csv --benchmark_dry_run").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [bool(row["first_pass_seconds"]) for row in rows] == [True, False]


def test_the_console_has_a_table_per_family_and_no_progress(bench):
    done = bench("Stream copy 1MiB VectorAdd 1 --benchmark_dry_run")
    assert all(word in done.stdout for word in ("\nStream\n", "\nVectorAdd\n", "1 MiB", "GB/s"))
    assert "2 verified, 0 failed, 0 skipped" in done.stdout
    assert "[1/2]" not in done.stderr


def test_a_cold_cache_is_recorded(bench):
    document = bench.document("Stream copy 64KiB --flush-cache")
    assert document["context"]["flush_cache"] is True
    assert document["benchmarks"][0]["verified"] == 1


def test_kokkos_tools_see_labels(bench):
    tool = f"--kokkos-tools-libs={os.environ['LABEL_TOOL']}"
    lines = bench("Gather N=100 Stream triad 64 --benchmark_dry_run", tool).stderr.splitlines()
    for line in ("kernel Gather::tuned", "kernel Stream::tuned", "view Gather::table"):
        assert line in lines


def test_a_tool_that_is_missing_is_bad_usage(bench, tmp_path):
    done = bench(f"Stream copy 64 --kokkos-tools-libs={tmp_path}/absent.so", code=2)
    assert "absent.so" in done.stdout + done.stderr


def test_the_context_tells_of_a_tool_and_of_variables(bench, context):
    assert "kokkos_tool_loaded" not in context
    tool = f"--kokkos-tools-libs={os.environ['LABEL_TOOL']}"
    assert "Kokkos tool is loaded" in bench("Stream copy 64 --benchmark_dry_run", tool).stdout
    info = bench("--info", env={"CUDA_LAUNCH_BLOCKING": "1"}).stdout
    assert '"CUDA_LAUNCH_BLOCKING": "1"' in " ".join(info.split())


def test_a_case_beside_a_busy_loop_on_its_core_is_disturbed(bench, on_gpu):
    if on_gpu or not Path("/proc/self/schedstat").exists():
        pytest.skip("needs a CPU backend, and a kernel that counts the time that threads wait")
    core = "taskset", "-c", str(min(os.sched_getaffinity(0)))
    line = bench.command("Bandwidth level=any size=16KiB op=read --benchmark_min_time=0.3s")
    with subprocess.Popen([*core, "timeout", "60", "sh", "-c", "while :; do :; done"]) as loop:
        done = subprocess.run([*core, *line], capture_output=True, text=True)
        loop.terminate()
    assert "disturbed" in done.stdout


def test_a_folder_gets_a_file_named_after_the_host_and_the_date(bench, tmp_path):
    for _ in range(2):
        bench("Stream copy 64 --benchmark_dry_run", f"--benchmark_out={tmp_path}/")
    first, _ = tmp_path.iterdir()
    context = json.loads(first.read_text())["context"]
    date = context["date"].removesuffix("+00:00").replace(":", "")
    assert first.match(f"{context['host_name']}_{date}Z_*.json")
    missing = bench("Stream copy 64", f"--benchmark_out={tmp_path}/missing/", code=2)
    assert "No such file" in missing.stderr


def test_any_other_name_is_taken_as_typed(bench, tmp_path):
    path = tmp_path / "{host}-%h-%Y.json"
    bench("Stream copy 64 --benchmark_dry_run", f"--benchmark_out={path}")
    assert list(tmp_path.iterdir()) == [path]
