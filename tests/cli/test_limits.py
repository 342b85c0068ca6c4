"""Under the limits that ulimit or a scheduler sets."""

import json
import os
import resource
import signal
import subprocess

import pytest
from nvml_hidden import nvml_hidden  # noqa: F401

MIB = 2**20
ONCE = "--benchmark_dry_run"
EARLIER = '{"context": {"memstrata_format": 1}}'
OF_MEMORY = [(resource.RLIMIT_AS, "ulimit -v"), (resource.RLIMIT_DATA, "ulimit -d")]


@pytest.fixture(scope="module")
def small(bench, context):
    """bench, if it is of a kind that fits in 400 MiB of address space."""
    if "cuda_version" in context or context["backend"] in ("hip", "sycl"):
        pytest.skip("a GPU's runtime needs GiB of address space")
    if "-fsanitize=address" in context["compiler_flags"]:
        pytest.skip("AddressSanitizer needs TiB of address space")
    if context["threads"] > 16:
        pytest.skip("the stacks of so many threads would not fit")
    return bench


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "out.json"
    path.write_text(EARLIER)
    yield path
    assert list(tmp_path.glob(".*")) == []


@pytest.mark.parametrize(("kind", "name"), OF_MEMORY)
def test_a_suite_shrinks_or_skips_and_never_fails(small, kind, name):
    line = f"--suite=health --benchmark_format=json {ONCE}"
    document = json.loads(small(line, limits={kind: 400 * MIB}).stdout)
    assert document["context"]["host_memory_bytes"] == 400 * MIB
    rows = document["benchmarks"]
    assert all(row["verified"] == 1 for row in rows if row["name"].startswith("Stream"))
    for row in rows:
        if row.get("skipped") and "level:dram" in row["name"]:
            assert f"{name} allows 400 MiB" in row["skip_message"]


@pytest.mark.parametrize(("kind", "name"), OF_MEMORY)
def test_a_case_beyond_the_limit_is_refused_and_the_old_file_kept(small, earlier, kind, name):
    line = f"Stream op=triad size=1GiB --benchmark_out={earlier}"
    assert f"{name} allows 1 GiB" in small(line, limits={kind: 1024 * MIB}, code=2).stderr
    assert earlier.read_text() == EARLIER


def test_a_case_that_a_limit_gave_another_size_is_no_miss(small, tmp_path):
    small(f"Stream copy {ONCE} --benchmark_out={tmp_path}/base.json")
    line = f"Stream copy {ONCE} --expect={tmp_path}/base.json"
    line += f" --benchmark_out={tmp_path}/out.json"
    said = small(line, limits={resource.RLIMIT_AS: 400 * MIB}, code=2).stderr
    assert "cannot tell: Stream" in said and "ulimit -v" in said and "miss:" not in said
    assert json.loads((tmp_path / "out.json").read_text())["context"]["memory_limited"]


def test_a_case_that_a_limit_skipped_is_no_miss(small, tmp_path):
    machine = {"HWLOC_SYNTHETIC": "pack:1 l3:1(size=32MiB) core:1 pu:1"}
    cases = f"--suite=quick --benchmark_filter=^Stream/op:(copy|read) {ONCE}"
    small(f"{cases} --benchmark_out={tmp_path}/base.json", env=machine)
    line = f"{cases} --expect={tmp_path}/base.json --tolerance=10000%"
    said = small(line, env=machine, limits={resource.RLIMIT_AS: 400 * MIB}, code=2).stderr
    assert "cannot tell: Stream/op:copy" in said and "ulimit -v" in said and "miss:" not in said


def test_accept_does_not_judge_memory_by_what_a_cache_held(small):
    machine = {"HWLOC_SYNTHETIC": "pack:1 l3:1(size=128MiB) core:1 pu:1"}
    line = f"--suite=accept --benchmark_filter=^Stream {ONCE}"
    done = small(line, env=machine, limits={resource.RLIMIT_AS: 400 * MIB}, code=2)
    assert "could not measure some part" in done.stderr


def test_a_matrix_beyond_the_limit_is_named(small, tmp_path):
    path = tmp_path / "wide.mtx"
    path.write_text("%%MatrixMarket matrix coordinate pattern general\n2e8 2e8 1\n1 1\n")
    error = small(f"Gather matrix={path}", limits={resource.RLIMIT_AS: 400 * MIB}, code=2).stderr
    assert "wide.mtx" in error and "ulimit -v" in error


def test_a_case_that_shrank_into_a_cache_says_so(small):
    machine = {"HWLOC_SYNTHETIC": "pack:1 l3:1(size=128MiB) core:1 pu:1"}
    limits = {resource.RLIMIT_AS: 400 * MIB}
    said = "so a cache holds part of it"
    assert said in small(f"Stream triad {ONCE}", env=machine, limits=limits).stdout
    assert said not in small(f"Stream triad 1MiB {ONCE}", env=machine, limits=limits).stdout


@pytest.mark.usefixtures("small")
def test_an_allocation_that_meets_the_limit_is_no_failed_case(faulty, earlier):
    line = f"Faulty allocation --benchmark_out={earlier}"
    error = faulty(line, limits={resource.RLIMIT_AS: 1024 * MIB}, code=2).stderr
    assert "ran out of memory (ulimit -v" in error
    assert earlier.read_text() == EARLIER


def test_a_thread_that_cannot_start_is_no_failed_case(small):
    limits = {resource.RLIMIT_AS: 400 * MIB, resource.RLIMIT_STACK: 1024 * MIB}
    assert "cannot start a thread" in small("Stream copy 64", limits=limits, code=2).stderr


def test_too_few_open_files_are_no_failed_case(bench):
    limits = {resource.RLIMIT_NOFILE: 8}
    assert "ulimit -n" in bench("Stream copy 64", limits=limits, code=2).stderr


def test_a_full_standard_output_is_named_once(bench):
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            bench.command("--list"), stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert done.returncode == 2
    assert done.stderr.count("cannot write to standard output") == 1


def test_threads_that_openmp_cannot_start_are_no_failed_case(small, context):
    if context["backend"] != "openmp":
        pytest.skip("the backend is not OpenMP")
    wanted = {"OMP_NUM_THREADS": "4", "OMP_STACKSIZE": "1G"}
    done = small("Stream copy 64", env=wanted, limits={resource.RLIMIT_AS: 400 * MIB}, code=2)
    assert "could not start" in done.stderr


def test_a_file_beyond_the_limit_of_size_leaves_the_table_and_the_old_file(faulty, earlier):
    line = f"Faulty none copy=1..100 {ONCE} --benchmark_out={earlier}"
    # Under the second, the file fits while few cases have finished.
    for size in 512, 8192:
        done = faulty(line, limits={resource.RLIMIT_FSIZE: size}, code=2)
        assert "100 verified" in done.stdout and "File too large" in done.stderr
        assert earlier.read_text() == EARLIER
    faulty(line)
    assert len(json.loads(earlier.read_text())["benchmarks"]) == 100


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


def test_a_pipe_is_written_if_it_has_a_reader_and_refused_if_not(faulty, pipe):
    line = f"Faulty none {ONCE} --benchmark_out={pipe}"
    done = faulty(line, code=2)
    assert "1 verified" in done.stdout and "nothing reads" in done.stderr
    with subprocess.Popen(["timeout", "60", "cat", pipe], stdout=subprocess.PIPE) as reader:
        faulty(line)
        assert json.load(reader.stdout)["context"]["complete"]


def test_a_reader_that_leaves_is_an_error_and_no_signal(faulty, pipe):
    line = f"Faulty none {ONCE} --benchmark_out={pipe} --benchmark_context=more={'x' * 100_000}"
    with subprocess.Popen(["timeout", "60", "head", "-c1", pipe], stdout=subprocess.DEVNULL):
        done = faulty(line, code=2)
    assert "1 verified" in done.stdout and "Broken pipe" in done.stderr


def test_the_results_are_saved_before_the_cpu_time_is_spent(faulty, earlier, on_gpu):
    line = f"Faulty none,spin {ONCE} --benchmark_out={earlier}"
    seconds = 10 if on_gpu else 4  # A GPU's runtime takes some to start.
    done = faulty(line, limits={resource.RLIMIT_CPU: seconds}, code=128 + signal.SIGXCPU)
    assert "stopped after 1 of 2 cases" in done.stderr
    assert len(json.loads(earlier.read_text())["benchmarks"]) == 1


def test_ten_times_the_cases_touch_at_most_twelve_times_the_pages(small):
    def page_faults(cases):
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
        small(f"Stream copy 8..{8 * cases}+8 {ONCE}", env={"OMP_NUM_THREADS": "1"})
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - before

    assert page_faults(10_000) <= 12 * page_faults(1_000)


@pytest.mark.usefixtures("huge_pages")
def test_a_memory_test_stays_within_the_limit_or_is_not_tested(small):
    line = "Integrity address_walk --benchmark_format=json"
    limits = {resource.RLIMIT_AS: 1500 * MIB}
    for row in json.loads(small(line, limits=limits).stdout)["benchmarks"]:
        assert row["verified"] == 1
        assert row["tested_bytes"] < 1200 * MIB
    refusal = small(line, "size=2GiB", code=2, limits=limits).stderr
    assert "not tested" in refusal
    assert "ulimit -v allows" in refusal
