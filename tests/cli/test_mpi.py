"""Real ranks, on this host."""

import json
import os
import subprocess

import pytest
from mpi_launch import OPEN_MPI, mpi_command, mpi_environment


@pytest.fixture
def job(tmp_path):
    """Runs a rank for each of `settings`, which are its own environment variables."""

    def launch(program, line, settings, code=0):
        out = tmp_path / "out.json"
        rank = program.command(f"--benchmark_min_time=0.01 {line}", f"--benchmark_out={out}")
        command = mpi_command([["env", *setting.split(), *rank] for setting in settings])
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=120, env=mpi_environment()
        )
        assert done.returncode == code, done.stderr + done.stdout
        return done, json.loads(out.read_text()) if out.exists() else None

    return launch


def test_two_ranks_give_one_table_and_one_file(job, bench):
    line = "Stream copy,dot 1MiB Gather N=1e4 K=4 Latency size=64KiB --benchmark_repetitions=3"
    done, document = job(bench, f"{line} --benchmark_enable_random_interleaving", ["", ""])
    assert done.stdout.count("4 verified, 0 failed, 0 skipped") == 1
    assert [rank["rank"] for rank in document["context"]["ranks"]] == [0, 1]
    for rank in document["context"]["ranks"]:
        assert rank["cpus"] and rank["sockets"] and rank["host_cpu"]
    for row in (row for row in document["benchmarks"] if row["run_type"] == "iteration"):
        assert sorted(row["rank_values"]) == [row["rank_min"], row["rank_max"]]
        if row["figure"] == "bytes_per_second":
            assert row["rank_total"] == pytest.approx(sum(row["rank_values"]))


def test_one_of_four_ranks_fails_and_the_next_case_still_runs(job, faulty):
    done, document = job(faulty, "Faulty none,wrong_once", ["", "", "FAULT=wrong", ""], code=1)
    first, second = document["benchmarks"]
    assert "FAILED: rank 2 on " in done.stdout
    assert [value is None for value in first["rank_values"]] == [False, False, True, False]
    assert first["rank_total"] == pytest.approx(sum(filter(None, first["rank_values"])))
    assert len(second["rank_problems"]) == 4


def test_rank_0_can_fail_too(job, faulty):
    _, document = job(faulty, "Faulty none", ["FAULT=allocation", ""], code=1)
    assert document["benchmarks"][0]["rank_values"][1] > 0


def test_a_rank_that_lacks_memory_is_reported(job, faulty):
    done, document = job(faulty, "", ["", "HUNGRY=1"])
    (problem,) = document["benchmarks"][-1]["rank_problems"]
    assert (problem["rank"], problem["status"]) == (1, "skipped")
    assert "memory" in problem["message"] and problem["message"] in " ".join(done.stdout.split())
    assert "rank 1 on " in job(faulty, "Faulty none", ["", "HUNGRY=1"], code=2)[0].stderr


def test_a_rank_that_hangs_is_named(job, faulty):
    _, document = job(faulty, "Faulty none,wrong --rank-timeout=5", ["", "FAULT=hang"], code=1)
    (row,) = document["benchmarks"]
    assert row["rank_problems"][-1]["status"] == "silent"
    assert document["context"]["complete"] is False


def test_a_rank_that_aborts_is_named(job, faulty):
    done, _ = job(faulty, "Faulty none", ["", "FAULT=abort"], code=1)
    assert "rank 1 on " in done.stderr


def test_bad_usage_ends_every_rank(job, bench):
    done, _ = job(bench, "Stream size=12abc", ["", ""], code=2)
    assert done.stderr.count("12abc") == 1


def test_a_miss_names_its_rank(job, faulty, tmp_path):
    base = tmp_path / "base.json"
    faulty(f"--benchmark_dry_run --benchmark_out={base}", env=OPEN_MPI)  # A rank has one thread.
    done, _ = job(faulty, f"--expect={base} --tolerance=10000%", ["", "HUNGRY=1"], code=3)
    assert "miss: Faulty/fault:none: rank 1 on " in done.stderr


def under_slurm(bench, step, variables):
    """Runs bench from a script that is the task of Slurm's `step`, with no terminal and no PMI."""
    launchers = ("SLURM_", "PMI", "OMPI_", "MPI_LOCALNRANKS", "PALS_")
    own = {name: text for name, text in os.environ.items() if not name.startswith(launchers)}
    script = 'SLURM_TASK_PID=$$ "$@"; exit'
    daemon = [f"slurmstepd: [17.{step}]", "-c", '"$@"; exit', "-"]
    return subprocess.run(
        [*daemon, "sh", "-c", script, "-", *bench.command("--version")],
        executable="sh",
        env=own | OPEN_MPI | {"SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": "0"} | variables,
        start_new_session=True,
        capture_output=True,
        text=True,
        timeout=60,
    )


@pytest.mark.parametrize(("step", "alone"), [("batch", True), ("0", False)])
def test_a_batch_script_from_a_shell_of_srun_is_no_mpi_job(bench, step, alone):
    done = under_slurm(bench, step, {"SLURM_PTY_PORT": "40000"})
    assert (done.returncode == 0) == alone, done.stderr
    assert ("MPI" in done.stderr) != alone


@pytest.mark.parametrize("task", ["0", "1"])
def test_the_first_task_of_an_srun_without_pmi_names_the_option(bench, task):
    done = under_slurm(bench, "0", {"SLURM_PROCID": task})
    assert done.returncode != 0
    assert ("--mpi=pmix" in done.stderr) == (task == "0")
