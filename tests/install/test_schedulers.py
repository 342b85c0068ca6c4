"""The installed ReFrame test and Slurm script, on the installed bench."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from nvml_hidden import nvml_hidden  # noqa: F401
from support import ONCE, run

EXAMPLES = "share/memstrata/examples"
FILTER = "Bandwidth/level:l2|Latency/level:l2"

# Stands in for Slurm with a single task.
SRUN = """
echo "$@" >srun-arguments
while [ "${1#--}" != "$1" ]; do shift; done
exec "$@"
"""

# Stands in for a bench whose cases all verify, but one of them stays undecided.
UNDECIDED = "echo '2 verified, 0 failed'; echo 'bench: cannot tell: Stream' >&2; exit 2"

needs_reframe = pytest.mark.skipif(not shutil.which("reframe"), reason="reframe is not on PATH")


@pytest.fixture(autouse=True)
def few_cases(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("BENCHMARK_FILTER", FILTER)


def write_script(path: Path, commands: str) -> Path:
    path.write_text(f"#!/bin/sh\n{commands}\n")
    path.chmod(0o755)
    return path


def write_baseline(installed: Path, path: Path, speed: float) -> None:
    """The results of a machine whose bandwidth is `speed` times ours, with a like latency."""
    options = "--suite=health", f"--benchmark_filter={FILTER}", "--benchmark_format=json"
    results = json.loads(run(installed / "bin/bench", *options, *ONCE).stdout)
    for row in results["benchmarks"]:
        row[row["figure"]] *= 1 / speed if row["figure"] == "latency_ns" else speed
    path.write_text(json.dumps(results))


def reframe(installed: Path, folder: Path, *settings: str, code: int = 0) -> dict:
    """Runs the test on ReFrame's local scheduler, and returns its entry in the report."""
    test = installed / EXAMPLES / "reframe/memstrata_health.py"
    command = ["reframe", "-C", ":<builtin>", "-c", test, "-r", "--report-file=report.json"]
    for setting in f"executable={installed}/bin/bench", *settings:
        command += ["-S", setting]
    run(*command, code=code, cwd=folder, env={"HOME": str(folder)})
    (case,) = json.loads((folder / "report.json").read_text())["runs"][0]["testcases"]
    return case


def sbatch(installed: Path, folder: Path, *arguments: str, code: int = 0, **variables: str) -> str:
    write_script(folder / "srun", SRUN)
    env = variables | {
        "PATH": f"{folder}:{os.environ['PATH']}",
        "BENCH": str(installed / "bin/bench"),
        "SLURM_JOB_ID": "17",
    }
    script = installed / EXAMPLES / "slurm/health.sbatch"
    return run(script, *arguments, code=code, cwd=folder, env=env).stderr


@needs_reframe
def test_reframe_logs_the_figures_and_keeps_the_file(installed: Path, tmp_path: Path) -> None:
    case = reframe(installed, tmp_path)
    bandwidth, latency = json.loads(Path(case["outputdir"], "health.json").read_text())[
        "benchmarks"
    ]
    logged = {entry[4]: entry[0] for entry in case["perfvalues"].values()}
    assert logged == pytest.approx(
        {"GB/s": bandwidth["bytes_per_second"] / 1e9, "ns": latency["latency_ns"]}
    )


@needs_reframe
def test_reframe_passes_a_healthy_node(installed: Path, tmp_path: Path) -> None:
    write_baseline(installed, tmp_path / "site's baseline.json", speed=0.001)
    assert reframe(installed, tmp_path, "baseline=site's baseline.json")["result"] == "pass"


@needs_reframe
def test_reframe_names_the_case_that_missed(installed: Path, tmp_path: Path) -> None:
    write_baseline(installed, tmp_path / "fast.json", speed=1000)
    case = reframe(installed, tmp_path, "baseline=fast.json", code=1)
    assert case["fail_phase"] == "sanity"
    assert "bench: miss: " in case["fail_reason"]
    assert "Bandwidth/level:l2" in case["fail_reason"]


@needs_reframe
def test_reframe_fails_where_the_baseline_is_missing(installed: Path, tmp_path: Path) -> None:
    reason = reframe(installed, tmp_path, "baseline={absent}.json", code=1)["fail_reason"]
    assert "exit code of bench: 2" in reason
    assert "{absent}.json" in reason


@needs_reframe
def test_reframe_fails_where_a_case_stays_undecided(installed: Path, tmp_path: Path) -> None:
    bench = write_script(tmp_path / "bench", UNDECIDED)
    reason = reframe(installed, tmp_path, f"executable={bench}", code=1)["fail_reason"]
    assert "exit code of bench: 2" in reason
    assert "cannot tell: Stream" in reason


@needs_reframe
@pytest.mark.parametrize(
    ("resources", "request_line"),
    [
        ([], "--gpus-per-node=4"),
        ([{"name": "_rfm_gpu", "options": ["--gres=gpu:{num_gpus_per_node}"]}], "--gres=gpu:4"),
    ],
)
def test_reframe_asks_slurm_for_gpus_and_cores(
    installed: Path, tmp_path: Path, resources: list, request_line: str
) -> None:
    partition = {"name": "gpu", "scheduler": "slurm", "launcher": "srun", "resources": resources}
    partition |= {"environs": ["builtin"], "processor": {"num_cpus": 64}}
    system = {"name": "site", "hostnames": [".*"], "partitions": [partition]}
    (tmp_path / "site.json").write_text(json.dumps({"systems": [system]}))
    test = installed / EXAMPLES / "reframe/memstrata_health.py"
    counts = [f"-S{name}=4" for name in ("num_tasks", "num_tasks_per_node", "num_gpus_per_node")]
    command = "reframe", "-C", "site.json", "-c", test, "--dry-run", *counts
    run(*command, cwd=tmp_path, env={"HOME": str(tmp_path)})
    (script,) = tmp_path.glob("stage/**/rfm_job.sh")
    lines = script.read_text().splitlines()
    assert [line for line in lines if "gpu" in line.lower()] == [f"#SBATCH {request_line}"]
    assert any(line.startswith("srun ") and "--cpus-per-task=16" in line for line in lines)


def test_slurm_script_shares_the_cpus_of_the_smallest_node(installed: Path, tmp_path: Path) -> None:
    job = {"SLURM_JOB_CPUS_PER_NODE": "128,64(x2)", "SLURM_NTASKS_PER_NODE": "4"}
    sbatch(installed, tmp_path, "--version", code=0, **job)
    assert "--cpus-per-task=16 " in (tmp_path / "srun-arguments").read_text()
    sbatch(installed, tmp_path, "--version", code=0, SLURM_CPUS_PER_TASK="8", **job)
    assert "--cpus-per-task=8 " in (tmp_path / "srun-arguments").read_text()


def test_slurm_script_measures_a_baseline(installed: Path, tmp_path: Path) -> None:
    sbatch(installed, tmp_path)
    rows = json.loads((tmp_path / "health-17.json").read_text())["benchmarks"]
    assert [row["verified"] for row in rows] == [1, 1]


@pytest.mark.parametrize(("speed", "code"), [(0.001, 0), (1000, 3)])
def test_slurm_script_exits_as_bench_does(
    installed: Path, tmp_path: Path, speed: float, code: int
) -> None:
    write_baseline(installed, tmp_path / "site's baseline.json", speed)
    errors = sbatch(installed, tmp_path, "--expect=site's baseline.json", code=code)
    assert ("bench: miss: " in errors) == (code == 3)


def test_slurm_script_fails_where_nothing_was_decided(installed: Path, tmp_path: Path) -> None:
    assert "absent.json" in sbatch(installed, tmp_path, "--expect=absent.json", code=2)


@pytest.fixture
def epilog(installed: Path, tmp_path: Path):
    """Runs the epilog on a node with one GPU. It leaves the files `drained` and `syslog`."""
    write_script(tmp_path / "scontrol", 'printf "%s\\n" "$@" >drained; exit "${SCONTROL_CODE:-0}"')
    write_script(tmp_path / "nvidia-smi", '[ "$1" = --list-gpus ] && echo GPU 0 || echo 580.1')
    nodes = 'seq -f "n%g none" 18; seq -f "d%g memstrata: miss" "${DRAINED:-0}"'
    write_script(tmp_path / "sinfo", f'{nodes}; exit "${{SINFO_CODE:-0}}"')
    write_script(tmp_path / "logger", 'echo "$@" >>syslog')
    (tmp_path / "syslog").touch()
    (tmp_path / "results").mkdir()
    env = {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "BENCH": str(installed / "bin/bench"),
        "BASELINE": "base.json",
        "RESULTS": "results",
        "STAMP": "stamp",
        "STAGGER": "0",
        "SLURMD_NODENAME": "node7",
    }
    script = installed / EXAMPLES / "slurm/epilog.sh"
    return lambda code=0, **changes: run(script, code=code, cwd=tmp_path, env=env | changes).stderr


def let_time_pass(stamp: Path, hours: float) -> None:
    earlier = stamp.stat().st_mtime - 3600 * hours
    os.utime(stamp, (earlier, earlier))


def test_the_epilog_checks_a_sound_node_once_a_day(epilog, installed: Path, tmp_path: Path) -> None:
    write_baseline(installed, tmp_path / "base.json", speed=0.001)
    assert epilog() == ""
    assert len(list((tmp_path / "results").iterdir())) == 1
    let_time_pass(tmp_path / "stamp", hours=23.5)
    assert epilog(GPUS="2") == ""
    assert not (tmp_path / "drained").exists()
    let_time_pass(tmp_path / "stamp", hours=1)
    epilog(GPUS="2")
    assert "1 of 2 GPUs" in (tmp_path / "drained").read_text()
    # Slurm drains the node of an epilog that fails.
    epilog(code=1, GPUS="2", SCONTROL_CODE="1")


def test_the_epilog_drains_a_slow_node_until_it_is_repaired(
    epilog, installed: Path, tmp_path: Path
) -> None:
    write_baseline(installed, tmp_path / "base.json", speed=1000)
    epilog()
    *words, reason = (tmp_path / "drained").read_text().splitlines()
    assert words == ["update", "nodename=node7", "state=drain"] and "miss: " in reason
    assert len(list((tmp_path / "results").iterdir())) == 1
    assert not (tmp_path / "stamp").exists()


def test_the_epilog_drains_for_a_miss_that_could_not_be_saved(epilog, tmp_path: Path) -> None:
    write_script(tmp_path / "bench", "echo 'bench: miss: Stream'; echo 'bench: disk full'; exit 2")
    epilog(BENCH="./bench")
    assert "miss: Stream" in (tmp_path / "drained").read_text()


def test_the_epilog_logs_every_fault_and_drains_for_the_first(epilog, tmp_path: Path) -> None:
    faults = [
        "suspect: the memory of GPU 2: a row remap failed",
        "suspect: GPU 5: it was thermally throttled",
        "miss: Stream/gpu:5",
    ]
    lines = "".join(f"echo 'bench: {fault}'; " for fault in (faults[2], *faults[:2]))
    write_script(tmp_path / "bench", f"echo \"$@\" >>calls; {lines}echo '9 verified'; exit 3")
    epilog(BENCH="./bench")
    assert (tmp_path / "drained").read_text().endswith(f"reason=memstrata: {faults[0]}\n")
    logged = (tmp_path / "syslog").read_text().splitlines()
    assert [line.partition("exit 3: ")[2] for line in logged] == faults
    (call,) = (tmp_path / "calls").read_text().splitlines()
    assert "--device" not in call


@pytest.mark.parametrize(
    ("fault", "drains"),
    [
        ("miss: Stream: n7: bytes_per_second is 1 GB/s", [True, False, False, False]),
        ("suspect: GPU 1 on n7: its power limit is 400 W", [True, False, False, False]),
        ("suspect: GPU 1 on n7: 9 GB/s is only 14% of its limit of 63", [True] + [False] * 3),
        ("suspect: GPU 1 on n7: it was thermally throttled", [True, False, False, True]),
        ("suspect: the memory of GPU 1 on n7: a row remap failed", [True] * 4),
        ("miss: Stream: n7 (GPU 1, GPU-1): failed: a wrong value", [True] * 4),
    ],
)
def test_the_epilog_does_not_drain_a_site(epilog, tmp_path: Path, fault: str, drains: list) -> None:
    write_script(tmp_path / "bench", f"echo 'bench: {fault}'; exit 3")
    sites = [("580.1", "1", "0"), ("580.1", "2", "0"), ("580.1", "0", "1"), ("575.2", "0", "0")]
    for (driver, drained, code), expected in zip(sites, drains, strict=True):
        (tmp_path / "base.json").write_text(json.dumps({"driver_version": driver}))
        for name in "drained", "stamp":
            (tmp_path / name).unlink(missing_ok=True)
        errors = epilog(BENCH="./bench", DRAINED=drained, SINFO_CODE=code)
        assert fault in errors
        assert ((tmp_path / "drained").exists(), "not drained" not in errors) == (expected,) * 2


def test_the_epilog_takes_the_number_of_gpus_from_the_baseline(epilog, tmp_path: Path) -> None:
    (tmp_path / "base.json").write_text('{"context": {"host_gpu_count": 8, "ranks": []}}')
    epilog()
    assert "1 of 8 GPUs" in (tmp_path / "drained").read_text()


def test_the_epilog_drains_a_node_with_fewer_cpus_than_its_baseline(
    epilog, installed: Path, tmp_path: Path
) -> None:
    path = tmp_path / "base.json"
    write_baseline(installed, path, speed=0.001)
    baseline = json.loads(path.read_text())
    for key in "host_cpu_count", "threads":
        baseline["context"][key] *= 2
    path.write_text(json.dumps(baseline))
    epilog()
    assert re.search("CPUs?, and the baseline has", (tmp_path / "drained").read_text())


@pytest.mark.parametrize("cause", ["base.json", "cannot tell"])
def test_the_epilog_repeats_a_check_that_decided_nothing(
    epilog, tmp_path: Path, cause: str
) -> None:
    undecided = write_script(tmp_path / "bench", UNDECIDED)
    changes = {"BENCH": str(undecided)} if cause == "cannot tell" else {}
    assert cause in epilog(**changes)
    assert cause in (tmp_path / "syslog").read_text()
    assert epilog(**changes) == ""
    let_time_pass(tmp_path / "stamp", hours=1.1)
    assert cause in epilog(**changes)
    assert not (tmp_path / "drained").exists()


def test_slurm_script_gives_up_on_a_lost_rank_0_within_its_time(installed: Path) -> None:
    script = (installed / EXAMPLES / "slurm/health.sbatch").read_text()
    (minutes,) = re.findall(r"#SBATCH --time=00:(\d+):00", script)
    (seconds,) = re.findall(r"--rank-timeout=(\d+)", script)
    assert 2 * int(seconds) < 60 * (int(minutes) - 1)


def test_slurm_script_can_fill_a_folder(installed: Path, tmp_path: Path) -> None:
    (tmp_path / "results").mkdir()
    sbatch(installed, tmp_path, "--benchmark_out=results/")
    assert [path.parent.name for path in tmp_path.rglob("*.json")] == ["results"]
