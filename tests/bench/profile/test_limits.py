"""Where the limits come from, when they are cached, and what ranks get of them."""

import json
import os

import pytest
from mpi_launch import OPEN_MPI
from profiling import CALLS, DECLARED, limits

KERNEL = "-o", "p.json", *CALLS, DECLARED, "kernel:a"


def limit_of(profiler, name="p.json"):
    return profiler.rows(name)["a"].get("limit_bytes_per_second")


def test_they_are_measured_once_for_each_setting_and_build(profiler):
    def measures(*words, **options):
        before = len(profiler.bench_runs())
        profiler.run(*words, "true", **options)
        return len(profiler.bench_runs()) > before

    profiler.environment |= {"OMP_NUM_THREADS": "2", "CUDA_VISIBLE_DEVICES": "4"}
    assert measures() and not measures() and not measures(env={"UNRELATED": "1"})
    for setting in {"OMP_NUM_THREADS": "3"}, {"CUDA_VISIBLE_DEVICES": "5"}:
        assert measures(env=setting) and not measures(env=setting)
    if len(cpus := os.sched_getaffinity(0)) > 1:
        assert measures(preexec_fn=lambda: os.sched_setaffinity(0, [min(cpus)]))
    assert not measures() and measures("--measure-limits")
    os.utime(profiler.folder / "bin/bench", (1, 1))
    assert not measures("--no-limits") and measures()
    for cached in (profiler.folder / "cache/memstrata").iterdir():
        cached.write_text("{")
    assert measures() and not measures()


def test_a_disturbed_run_is_used_with_a_warning_and_not_cached(profiler):
    profiler.set_bench(limits(dram_row={"disturbed": 1}))
    for _ in range(2):
        assert "disturbed the measurement" in profiler.run(*KERNEL)[1]
    assert profiler.bench_runs() == ["run", "run"] and limit_of(profiler) == 20e9


def test_without_limits_there_are_still_times_and_rates(profiler):
    (profiler.folder / "broken").touch()
    assert "bench exited with code 2 (bench: no device)" in profiler.run(*KERNEL)[1]
    row = profiler.rows()["a"]
    assert row["bytes_per_second"] > 0 and not {"limit_fraction", "saving_seconds"} & row.keys()
    (profiler.folder / "broken").unlink()
    profiler.run(*KERNEL)
    assert limit_of(profiler) == 20e9


def test_a_given_file_replaces_the_measurement(profiler):
    (profiler.folder / "given.json").write_text(json.dumps(limits(dram=7e9)))
    profiler.run("--limits=given.json", *KERNEL)
    assert limit_of(profiler) == 7e9 and not profiler.bench_runs()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"device_name": "Other"}, "it is from Other, and this machine has CPU"),
        ({"build_type": "Debug"}, "not optimized"),
        ({"dram_row": {"verified": 0}}, "no rate of DRAM"),
        ({"predicted": True}, "is a prediction"),
        ({"profiled": True}, "is a profile"),
    ],
)
def test_an_unfit_file_is_refused_before_the_run(profiler, changes, message):
    (profiler.folder / "given.json").write_text(json.dumps(limits(**changes)))
    output, errors = profiler.run("--limits=given.json", "echo", "ran", code=2)
    assert message in errors and not output


def start_ranks(profiler, count):
    job = {"OMPI_COMM_WORLD_SIZE": str(count), "OMPI_COMM_WORLD_LOCAL_SIZE": str(count)}
    ranks = [
        profiler.start(*KERNEL, env=job | {"OMPI_COMM_WORLD_RANK": str(n)}) for n in range(count)
    ]
    errors = [rank.communicate()[1] for rank in ranks]
    assert [rank.returncode for rank in ranks] == [0] * count
    return errors


def test_ranks_measure_once_and_share_the_host(profiler):
    profiler.set_bench(limits(dram=40e9, threads=8))
    (profiler.folder / "slow").touch()
    errors = start_ranks(profiler, 4)
    assert profiler.bench_runs() == ["run"]
    assert [limit_of(profiler, f"p.rank{n}.json") for n in range(4)] == [10e9] * 4
    assert ["Profile of" in text for text in errors] == [True, False, False, False]


def test_ranks_never_measure_together_even_if_nothing_is_cached(profiler):
    profiler.set_bench(limits(threads=8, dram_row={"disturbed": 1}))
    (profiler.folder / "slow").touch()
    start_ranks(profiler, 3)
    assert set(profiler.bench_runs()) == {"run"}


@pytest.mark.skipif("MPIEXEC" not in os.environ, reason="this build has no MPI")
def test_it_works_inside_and_outside_the_launcher(profiler):
    profiler.set_bench(limits(dram=20e9, threads=8))
    launcher = os.environ["MPIEXEC"], "-n", "2"
    (profiler.folder / "p.rank1.json").write_text("a mesh")
    assert "p.rank1.json" in profiler.run("-o", "p.json", *launcher, "true", code=2)[1]
    (profiler.folder / "p.rank1.json").unlink()

    profiler.run("-o", "p.json", *launcher, *KERNEL[2:], env=OPEN_MPI)
    inner, profiler.program = profiler.program, launcher[0]
    profiler.run(*launcher[1:], inner, "-o", "q.json", *KERNEL[2:], env=OPEN_MPI)
    for name in "p.rank0", "p.rank1", "q.rank0", "q.rank1":
        assert limit_of(profiler, f"{name}.json") == 10e9
    assert profiler.read("q.rank1.json")["context"]["rank"] == 1
    assert not list(profiler.folder.glob(".bench*"))
