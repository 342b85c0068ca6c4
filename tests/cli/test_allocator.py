import json
import signal
import subprocess
import time

import pytest

SMALL = "size=17,mixed threads=1001 heap_size=16MiB"


def test_kokkos_pool_runs_on_every_backend(bench):
    bench.verified(f"Alloc {SMALL} heap=kokkos state=warm,cold AllocChurn {SMALL} heap=kokkos")
    (row,) = bench.verified("AllocFill 1MiB 2 kokkos 4200KiB")
    assert 0.5 < row["utilization"] <= 1
    bench.verified("AllocChurn 16 1 kokkos 1MiB ")


def programs_on(bench, heaps, tmp_path, drifting=None):
    graph = tmp_path / "graph.mtx"
    graph.write_text("%%MatrixMarket matrix coordinate pattern general\n3 9 3\n1 2\n1 9\n3 1\n")
    where = f"heap={heaps} heap_size=8MiB"
    rows = bench.verified(
        f"AllocWrite size=17,mixed threads=333 {where} AllocWork size=100 threads=333 {where}"
        f" AllocGraph vertices=999 growth=batches,edges {where} AllocGraph matrix={graph} {where}"
        f" Alloc size=32,1MiB threads=1,3 frees=shuffled {where}"
    )
    assert all(row["null_fraction"] == 0 for row in rows)
    where = f"heap={drifting or heaps} heap_size=8MiB"
    for row in bench.verified(f"AllocDrift size=256 steps=2 keep=50 threads=99 {where}"):
        assert row["live_share"] == pytest.approx(0.1, rel=0.1)
        assert 0.3 < row["usable_share"] < 0.9
        assert ("largest_block_bytes" in row) == ("heap:kokkos" not in row["name"])


def test_the_workloads_of_programs_run_on_kokkos_pool(bench, tmp_path):
    programs_on(bench, "kokkos", tmp_path)
    assert "quarter of heap_size" in bench("AllocDrift size=1MiB steps=20", code=2).stderr
    line = "AllocDrift heap=kokkos size=4MiB steps=1"
    assert "holds no block" in bench(line, code=2).stderr


def test_our_heap_and_the_systems_run_on_a_cpu_backend(bench, on_gpu, tmp_path):
    if on_gpu:
        pytest.skip("this is a GPU backend")
    ours, both = "memstrata on=cpu", "memstrata,system on=cpu"
    programs_on(bench, both, tmp_path, drifting=ours)
    rows = bench.verified(
        f"Alloc {SMALL} heap={ours} state=warm,cold AllocChurn {SMALL} heap={both}"
    )
    assert all(row["null_fraction"] == 0 for row in rows)
    (row,) = bench.verified(f"AllocFill 1KiB heap_size=8MiB heap={ours}")
    assert min(row["utilization"], row["utilization_after_churn"]) > 0.98
    for line in "AllocFill 1KiB", "AllocDrift steps=1", "Alloc 32 state=cold":
        assert "has no size" in bench(f"{line} heap=system", code=2).stderr


def test_native_workloads_of_programs(bench, tmp_path):
    programs_on(bench, "memstrata,cuda", tmp_path)
    bench.verified(
        "Alloc size=1GiB threads=2 Alloc size=32 lanes=one heap=memstrata,cuda threads=99"
    )


def test_native_service_says_whether_a_manager_pays_for_each_heap(bench):
    line = "AllocService 20 0..7 1 64 5 1 3 2 1 64MiB heap=memstrata,cuda --benchmark_dry_run"
    assert bench(line).stdout.count("a manager") == 4


def test_native_heaps(bench):
    heaps = f"{SMALL} heap=memstrata,cuda"
    rows = bench.verified(f"Alloc {heaps} state=warm,cold AllocChurn {heaps}")
    assert all(row["null_fraction"] == 0 for row in rows)
    for row in bench.verified("AllocFill 1KiB,128KiB heap=memstrata heap_size=64MiB"):
        assert min(row["utilization"], row["utilization_after_churn"]) > 0.95
    bench.verified("AllocFill 4KiB 64 cuda 8MiB")


def test_native_service_counts_requests_and_messages(bench):
    rows = bench.verified("AllocService 20 0..8 2 64 5 3 3 2 1 64MiB")
    members = {"thread": 1, "warp": 32, "block": 64, "callback": 1}
    for row in rows:
        axes = dict(part.split(":") for part in row["name"].split("/")[1:])
        roles = sum(int(axes[f"{role}_sms"]) for role in ("app", "manager", "collector"))
        assert row["distinct_sms"] == roles
        each = 1 if axes["mode"] == "callback" else 2
        requests = row["requests_per_second"] * row["seconds_per_pass"]
        assert requests == pytest.approx(each * int(axes["app_sms"]) * 64 * 5)
        if group := members.get(axes["mode"].removesuffix("_async")):
            assert row["requests_per_second"] / row["messages_per_second"] == pytest.approx(group)


def test_native_service_stops_on_ctrl_c(bench, tmp_path):
    out = tmp_path / "out.json"
    line = "BufferAlloc pool 8 AllocService 32 thread 1 64 1e9 1 2 1 1 64MiB --benchmark_dry_run"
    with subprocess.Popen(bench.command(line, f"--benchmark_out={out}")) as process:
        try:
            for _ in range(600):
                if out.exists():
                    break
                time.sleep(0.1)
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()
    assert json.loads(out.read_text())["benchmarks"][-1]["error_message"] == "interrupted"
    bench.verified("AllocService 32 thread 1 64 5 1 2 1 1 64MiB")
