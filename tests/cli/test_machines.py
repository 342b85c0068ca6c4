"""Machines and job environments that are made up."""

import json
import os
import pty
import subprocess
import sys

import pytest

A64FX_CORE = """<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0">
<object type="Machine" os_index="0" {sets} allowed_cpuset="0x1" allowed_nodeset="0x1">
<object type="NUMANode" os_index="0" {sets}/>
<object type="L1Cache" {sets} cache_size="65536" depth="1" cache_linesize="256" cache_type="1">
<object type="PU" os_index="0" {sets}/>
</object></object></topology>
""".format(sets='cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"')

STEP = {"SLURM_STEP_NUM_TASKS": "4", "PMI_SIZE": "4", "SLURM_TASK_PID": "1"}
SHELL = {**STEP, "SLURM_PTY_PORT": "40000"}


def test_the_line_size_is_the_machines(bench, on_gpu, tmp_path):
    if on_gpu:
        pytest.skip("the device is not the host")
    (tmp_path / "core.xml").write_text(A64FX_CORE)
    line = "Latency size=16KiB --benchmark_format=json --benchmark_dry_run"
    document = json.loads(bench(line, env={"HWLOC_XMLFILE": str(tmp_path / "core.xml")}).stdout)
    assert document["context"]["device_line_bytes"] == 256
    assert document["benchmarks"][0]["verified"] == 1


def test_only_a_serial_run_points_to_all_cores(bench, context):
    text = bench("Stream copy 64 --benchmark_dry_run").stdout
    is_alone = context["backend"] == "serial" and context["num_cpus"] > 1
    assert ("MEMSTRATA_BACKEND=openmp ./run" in text) == is_alone


def test_a_case_whose_device_is_taken_is_skipped(faulty):
    done = faulty("Faulty fault=none,wrong --benchmark_dry_run", env={"FAULT": "taken"}, code=1)
    assert "skipped: another process holds it" in done.stdout
    assert "1 failed, 1 skipped" in done.stdout


def start(bench, variables, terminal):
    """Runs bench in a session of its own, with a controlling terminal or without."""
    launchers = ("SLURM_", "PMI", "OMPI_", "MPI_LOCALNRANKS", "PALS_")
    own = {name: text for name, text in os.environ.items() if not name.startswith(launchers)}
    leader, follower = pty.openpty()
    take = f"os.open({os.ttyname(follower)!r}, os.O_RDWR); " if terminal else ""
    script = f"import os, sys; {take}os.execv(sys.argv[1], sys.argv[1:])"
    try:
        return subprocess.run(
            [sys.executable, "-c", script, *bench.command("--version")],
            env={**own, **variables},
            start_new_session=True,
            capture_output=True,
            text=True,
            timeout=60,
        )
    finally:
        os.close(leader)
        os.close(follower)


def test_a_command_in_a_shell_from_srun_is_no_mpi_job(bench):
    done = start(bench, SHELL, terminal=True)
    assert done.returncode == 0
    assert "runs alone" in done.stderr


@pytest.mark.parametrize(("variables", "terminal"), [(STEP, True), (SHELL, False)])
def test_a_task_of_a_step_still_looks_for_the_others(bench, variables, terminal):
    done = start(bench, variables, terminal)
    assert done.returncode != 0
    assert "MPI" in done.stderr


def test_unknown_caches_do_not_make_a_small_ring_dram(bench, on_gpu):
    if on_gpu:
        pytest.skip("the device is not the host")
    unknown = {"HWLOC_SYNTHETIC": "pack:1 core:2 pu:1"}
    assert "256 MiB or more" in bench("Latency level=dram size=16KiB", env=unknown, code=2).stderr
    assert "caches are unknown" in bench("Latency level=l2", env=unknown, code=2).stderr


def test_the_caches_are_those_of_the_binding(bench, on_gpu):
    if on_gpu:
        pytest.skip("the device is not the host")
    command = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    done = subprocess.run(
        [*command, *bench.command("--info --benchmark_format=json")], capture_output=True
    )
    context = json.loads(done.stdout)["context"]
    assert context["device_units"] == 1
    assert all(cache["instances"] == 1 for cache in context.get("device_caches", []))


@pytest.mark.parametrize("given", [None, "false"])
def test_threads_are_bound_unless_the_user_has_chosen(bench, context, monkeypatch, given):
    if context["backend"] != "openmp":
        pytest.skip("needs OpenMP")
    for name in "OMP_PROC_BIND", "OMP_PLACES":
        monkeypatch.delenv(name, raising=False)
    variables = {"OMP_NUM_THREADS": "1"} | ({"OMP_PROC_BIND": given} if given else {})
    done = bench("--info --benchmark_format=json", env=variables)
    binding = json.loads(done.stdout)["context"]["binding"]
    assert done.stderr == ""
    assert binding["OMP_PROC_BIND"] == (given or "spread")
    assert binding["cpus"].isdigit() == (not given or len(os.sched_getaffinity(0)) == 1)


@pytest.mark.parametrize("name", ["OMP_PLACES", "GOMP_CPU_AFFINITY"])
def test_the_users_places_keep_all_of_their_cpus(bench, context, monkeypatch, name):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if context["backend"] != "openmp" or len(cpus) < 2:
        pytest.skip("needs OpenMP and two CPUs")
    for unwanted in "OMP_PROC_BIND", "OMP_PLACES":
        monkeypatch.delenv(unwanted, raising=False)
    places = ",".join(f"{{{cpu}}}" if name == "OMP_PLACES" else str(cpu) for cpu in cpus)
    line = "--info --benchmark_format=json"
    variables = {name: places, "OMP_NUM_THREADS": "2"}
    alone = bench(line, env=variables)
    spelled_out = bench(line, env=variables | {"OMP_PROC_BIND": "true"})
    assert alone.stderr == ""
    binding, expected = (
        json.loads(done.stdout)["context"]["binding"] for done in (alone, spelled_out)
    )
    assert binding == expected
    assert not binding["cpus"].isdigit()


@pytest.mark.parametrize("setting", ["OMP_DYNAMIC=true", "OMP_MAX_ACTIVE_LEVELS=0"])
def test_the_runtime_cannot_shrink_the_team(bench, context, setting):
    if context["backend"] != "openmp":
        pytest.skip("needs OpenMP")
    # A dynamic team has no more threads than there are idle CPUs.
    threads = os.cpu_count() + 3
    line = f"Gather N=1e4 K=4 Scatter N=1e4 K=4 --kokkos-num-threads={threads}"
    line += " --benchmark_dry_run --benchmark_format=json"
    variables = dict([setting.split("=")], OMP_PROC_BIND="false", OMP_WAIT_POLICY="passive")
    document = json.loads(bench(line, env=variables).stdout)
    assert document["context"]["threads"] == threads
    assert all(row["verified"] == 1 for row in document["benchmarks"])


def test_a_limit_on_threads_is_kept_or_named(bench, context):
    if context["backend"] != "openmp":
        pytest.skip("needs OpenMP")
    limited = {"OMP_THREAD_LIMIT": "2", "OMP_NUM_THREADS": "3"}
    line = "Gather N=1e4 K=4 --benchmark_dry_run"
    assert "2 threads" in bench(line, env=limited).stdout
    refused = bench(line, "--kokkos-num-threads=3", env=limited, code=2)
    assert "OMP_THREAD_LIMIT" in refused.stderr


def test_the_watching_thread_is_not_bound_to_the_first_core(faulty, context):
    if context["backend"] != "openmp" or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs OpenMP and two CPUs")
    bound = {"OMP_PROC_BIND": "spread", "OMP_PLACES": "threads", "OMP_NUM_THREADS": "2"}
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        faulty.command("Faulty hang"), env=os.environ | bound, **pipes
    ) as process:
        assert b"created hang\n" in iter(process.stderr.readline, b"")
        threads = os.listdir(f"/proc/{process.pid}/task")
        cpus = {int(thread): os.sched_getaffinity(int(thread)) for thread in threads}
        process.kill()
    assert [len(own) for own in cpus.values()] == [1, 1, 1]
    main = cpus.pop(process.pid)
    assert not any(main & other for other in cpus.values())
