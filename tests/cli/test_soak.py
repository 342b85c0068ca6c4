"""bench --suite=soak, on this machine's own parts."""

import json
import os
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest


@pytest.fixture
def running(bench, tmp_path):
    """Starts a soak, and returns it with the number of its first worker once that runs."""
    started = []

    def start(options):
        command = bench.command(f"--suite=soak --benchmark_out={tmp_path}/soak.json {options}")
        soak = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        started.append(soak)
        children = Path(f"/proc/{soak.pid}/task/{soak.pid}/children")
        wait_until(children.read_text)
        worker = int(children.read_text().split()[0])
        wait_until(lambda: b"MEMSTRATA_WORKER" in Path(f"/proc/{worker}/environ").read_bytes())
        return soak, worker

    yield start
    for soak in started:
        soak.kill()
        soak.communicate()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(handle):
    return bool(select.select([handle], [], [], 60)[0])


def test_a_soak_records_and_judges_every_part(bench, tmp_path):
    path = tmp_path / "soak.json"
    done = subprocess.run(
        bench.command(f"--suite=soak --duration=1s --benchmark_out={path}"),
        capture_output=True,
        text=True,
        timeout=600,
    )
    document = json.loads(path.read_text())
    context = document["context"]
    # No result may be wrong, but this machine may be busy, or have a card with a history.
    verdicts = {entry["verdict"] for entry in context["verdict"]}
    expected = 0 if verdicts == {"sound"} else 3 if "suspect" in verdicts else 2
    assert done.returncode == expected, done.stderr + done.stdout
    assert (context["complete"], context["memstrata_suite"]) == (True, "soak")
    assert "Soak of 0:01" in done.stdout

    series = context["soak"]["devices"][0]["series"]
    assert len(series["memory_rate"]) == 10
    assert series["memory_rate"][-1] > 0 and series["arithmetic_rate"][-1] > 0
    assert series["errors"][-1] == 0
    passed = [row for row in document["benchmarks"] if row.get("verified") == 1]
    assert {(row["part"], row["figure"]) for row in passed} >= {
        ("socket_memory", "bytes_per_second"),
        ("cores", "flops_per_second"),
    }


@pytest.mark.parametrize(
    ("sent", "cause"), [(signal.SIGKILL, "died: Killed"), (signal.SIGSTOP, "hung")]
)
def test_a_worker_that_dies_or_hangs_is_no_pass(running, tmp_path, sent, cause):
    soak, worker = running("--duration=1s --rank-timeout=2s")
    handle = os.pidfd_open(worker)
    os.kill(worker, sent)
    assert soak.wait(120) == 1
    assert has_ended(handle)
    verdicts = json.loads((tmp_path / "soak.json").read_text())["context"]["verdict"]
    memory = next(entry for entry in verdicts if entry["kind"] == "socket_memory")
    assert memory["verdict"] == "suspect" and cause in memory["reasons"][0]


def test_ctrl_c_keeps_what_was_measured_and_ends_the_workers(running, tmp_path):
    soak, worker = running("--duration=30s")
    handle = os.pidfd_open(worker)
    path = tmp_path / "soak.json"
    wait_until(lambda: path.exists() and '"socket_memory"' in path.read_text())
    soak.send_signal(signal.SIGINT)
    assert soak.wait(120) == 130
    assert has_ended(handle)
    document = json.loads(path.read_text())
    assert document["context"]["complete"] is False
    assert document["benchmarks"][0]["bytes_per_second"] > 0
    rates = document["context"]["soak"]["devices"][0]["series"]["memory_rate"]
    assert any(rates) and rates[-1] is None


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--duration=10m", "--duration needs --suite=soak"),
        ("--suite=soak --duration=0", "from 0.5 to 604800"),
        ("--suite=soak --duration=1d", "10m, or 2h"),
        ("--suite=soak --duration=200h", "hours from 0.001 to 168"),
        ("--suite=soak Stream", "leave out 'Stream'"),
        ("--suite=soak --benchmark_filter=x", "leave out --benchmark_filter"),
    ],
)
def test_bad_options_are_refused(bench, line, message):
    assert message in bench(line, code=2).stderr


def test_the_load_runs_alone_as_a_family(bench):
    (row,) = bench.verified("Soak size=3MiB period=1")
    assert row["bytes_per_second"] == row["memory_rate"]
    assert row["memory_errors"] == row["arithmetic_errors"] == 0
