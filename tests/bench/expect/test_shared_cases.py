"""bench --expect gives the answers that bench-compare and bench-fleet give on the same data."""

import json
import os
import subprocess

import pytest
from nvml_hidden import nvml_hidden  # noqa: F401
from shared_cases import PAIRS

# A process cannot replay its own threads, clock, build, limits, ranks, retries or early end.
# tests/cli has those.
NOT_REPLAYED = "limit", "rank", "interrupted", "other threads", "retry", "debug", "clock"
CODES = {"pass": 0, "cannot tell": 2, "regression": 3}


def replay(run, *options):
    command = [os.environ["REPLAY_BENCH"], "--benchmark_min_time=1x", *options]
    command += ["--benchmark_min_warmup_time=0", "--benchmark_format=json"]
    variables = os.environ | {"REPLAY": str(run)}
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=600)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    _, run = PAIRS["unchanged"].write(tmp_path_factory.mktemp("machine"))
    context = json.loads(replay(run).stdout)["context"]
    keys = "device_name", "gpu_name", "backend", "threads", "device_memory_bytes"
    return {key: context[key] for key in keys if key in context}


@pytest.mark.parametrize("name", [n for n in PAIRS if not any(w in n for w in NOT_REPLAYED)])
def test_the_answer_is_the_right_one(tmp_path, machine, name):
    pair = PAIRS[name]
    baseline, run = pair.write(tmp_path)
    expected = json.loads(baseline.read_text())
    expected["context"] |= machine
    first = expected["benchmarks"][0]
    for row in expected["benchmarks"]:
        row["replayed"] = row.pop(row["figure"])
    better = first.get("figure_better", "lower" if first["figure"] == "latency_ns" else "higher")
    for row in expected["benchmarks"]:
        row |= {"figure": "replayed", "figure_unit": "units", "figure_scale": 1}
        row["figure_better"] = better
    baseline.write_text(json.dumps(expected))
    repetitions = pair.run["benchmarks"][0].get("repetitions", 1)
    options = *pair.options(), f"--benchmark_repetitions={repetitions}"
    done = replay(run, f"--expect={baseline}", *options)
    # A wrong output is worse than a regression, and bench has an exit code of its own for it.
    assert done.returncode == (1 if name == "failed" else CODES[pair.answer]), done.stderr
    assert name in ("a flushed baseline", "a baseline under a tool") or done.stdout
