"""The baselines are edited far beyond any noise, so no test depends on the machine's speed."""

import json

import pytest
from nvml_hidden import nvml_hidden  # noqa: F401

CASES = "Stream copy 64KiB Latency size=8KiB"


@pytest.fixture(scope="module")
def measured(bench):
    return json.dumps(bench.document(CASES))


@pytest.fixture
def baseline(measured, tmp_path):
    def write(rate=1e-6, latency=1e6, **context):
        document = json.loads(measured)
        document["context"].update(context)
        document["benchmarks"][0]["bytes_per_second"] *= rate
        document["benchmarks"][1]["latency_ns"] *= latency
        for row in document["benchmarks"]:
            row.update(core_wait_fraction=0, other_processes=0, throttled=0)
        path = tmp_path / "site baseline.json"
        path.write_text(json.dumps(document, indent=1))
        return path

    return write


def check(bench, path, code, line=CASES):
    return bench(f"{line} --benchmark_min_time=1x", f"--expect={path}", code=code).stderr


def test_a_better_figure_is_no_miss(bench, baseline):
    assert "all 2 expected cases" in check(bench, baseline(), 0)
    check(bench, baseline(), 0, f"{CASES} --benchmark_repetitions=2")


def test_a_lower_rate_or_a_higher_latency_is_a_miss(bench, baseline, context):
    lines = check(bench, baseline(rate=1e6), 3).splitlines()
    # A Kokkos with OpenMP adds its own advice on binding.
    warning, line = [line for line in lines if line.startswith("bench:")]
    assert "ran once" in warning
    assert line.startswith("bench: miss: Stream/op:copy") and context["host_name"] in line
    assert "miss: Latency/" in check(bench, baseline(latency=1e-6), 3)
    check(bench, baseline(rate=2), 0, f"{CASES} --tolerance=10000%")


def test_a_case_that_did_not_run_is_a_miss(bench, baseline):
    assert "not among the cases" in check(bench, baseline(), 3, "Stream copy 64KiB")


def test_a_file_is_known_by_its_contents(bench, tmp_path):
    for name, last in [("old", 1), ("renamed", 1), ("changed", 2)]:
        (tmp_path / name).write_text(json.dumps([{"pattern": [0, last], "count": 64}]))
    path = tmp_path / "base.json"
    path.write_text(json.dumps(bench.document(f"Pattern file={tmp_path}/old")))
    check(bench, path, 0, f"Pattern file={tmp_path}/renamed --tolerance=10000%")
    changed = f"Pattern file={tmp_path}/changed --tolerance=10000%"
    assert "not among the cases" in check(bench, path, 3, changed)


def test_another_kind_of_device_is_refused(bench, baseline):
    other = baseline(device_name="Abacus", gpu_name="Abacus")
    assert "another kind of device, Abacus" in check(bench, other, 2)


def test_a_baseline_of_another_way_of_running_is_refused(bench, baseline, context, on_gpu):
    assert "--flush-cache" in check(bench, baseline(flush_cache=True), 2)
    assert "--flush-cache" in check(bench, baseline(), 2, f"{CASES} --flush-cache")
    if not on_gpu:
        assert "thread" in check(bench, baseline(threads=context["threads"] + 1), 2)


def test_a_baseline_that_an_editor_has_saved(bench, baseline):
    path = baseline()
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    check(bench, path, 0)


def test_an_unusable_baseline_is_refused(bench, baseline, tmp_path):
    assert "No such file" in check(bench, tmp_path / "none", 2)
    assert "Is a directory" in check(bench, tmp_path, 2)
    assert "newer memstrata" in check(bench, baseline(memstrata_format=99), 2)
    assert "cut short" in check(bench, baseline(complete=False), 2)
    path = baseline()
    for text, cause in [
        (path.read_text()[:300], "truncated"),
        ("{}", "context"),
        ('{"context": ' + "[" * 999 + "]" * 999 + "}", "nest"),
        ("name,iterations\n", "not JSON; bench writes that"),
        ('{\n"a": 1,\n"b" 2}', "line 3: it is not valid JSON"),
        ('{"context": 5}', "context"),
    ]:
        path.write_text(text)
        error = check(bench, path, 2)
        assert cause in error and path.name in error and "json.exception" not in error
    path.write_text(baseline().read_text(), encoding="utf-16")
    assert "is UTF-16" in check(bench, path, 2)


def test_a_field_of_another_type_is_named(bench, baseline):
    path = baseline()
    document = json.loads(path.read_text())
    document["benchmarks"][1]["figure"] = 7
    path.write_text(json.dumps(document))
    error = check(bench, path, 2)
    assert "'figure'" in error and "Latency/" in error


def test_brackets_in_a_text_are_no_nesting(bench, baseline):
    check(bench, baseline(note='\\"' + "[" * 99), 0)


def test_the_baseline_is_never_overwritten(bench, baseline):
    path = baseline()
    assert "replace" in bench(CASES, f"--expect={path}", f"--benchmark_out={path}", code=2).stderr


def test_a_baseline_with_a_failed_case_is_refused(faulty, tmp_path):
    path = tmp_path / "base.json"
    faulty("Faulty none,wrong --benchmark_dry_run", f"--benchmark_out={path}", code=1)
    assert "fault:wrong" in check(faulty, path, 2, "Faulty none")


@pytest.fixture
def expecting(faulty, tmp_path):
    def run(fault, rate, code, **fields):
        line = f"Faulty {fault} --benchmark_repetitions=2"
        document = faulty.document(line)
        # Two values that lie so far either side of the rate have that relative deviation.
        offset = fields.get("spread", 0) / 2**0.5
        document["benchmarks"] = document["benchmarks"][:2]
        for row, sign in zip(document["benchmarks"], (-1, 1), strict=True):
            row |= {"bytes_per_second": rate * (1 + sign * offset)}
            row |= {"core_wait_fraction": fields.get("waited", 0)}
            row |= {name: fields.get(name, 0) for name in ("other_processes", "throttled")}
        (tmp_path / "base.json").write_text(json.dumps(document))
        line += f" --benchmark_min_time=1x --benchmark_format=json --expect={tmp_path}/base.json"
        done = faulty(line, code=code)
        return done.stderr, json.loads(done.stdout)["context"]

    return run


def test_a_miss_is_measured_again_on_new_buffers(expecting):
    errors, context = expecting("slow_once", 1, 0)
    assert errors.count("created") == 2 * 2
    assert (context["measured_again"], context["misses"]) == (["Faulty/fault:slow_once"], [])
    assert "passed only when measured again: Faulty/fault:slow_once" in errors
    assert "within their tolerances, some only when measured again" in errors
    (cleared,) = context["passed_on_retry"]
    assert cleared["measured"] < cleared["expected"] < cleared["measured_again"]
    errors, context = expecting("none", 1e15, 3)
    assert errors.count("created") == 4 * 2 and len(context["misses"]) == 1
    assert expecting("none", 1, 0)[0].count("created") == 2


def test_a_check_that_decided_nothing_does_not_pass(expecting):
    # The kernel times itself, and always gives 1000 bytes a second.
    errors, context = expecting("steady", 1200, 2, spread=0.08)
    assert "cannot tell: Faulty/fault:steady" in errors and "varies by 8.0%" in errors
    assert (len(context["undecided"]), context["misses"]) == (1, [])


def test_a_weak_baseline_is_warned_of(expecting):
    assert "warning" not in expecting("none", 1, 0, spread=0.02)[0]
    assert "vary so much" in expecting("none", 1, 0, spread=0.3)[0]
    assert "were disturbed" in expecting("none", 1, 0, waited=0.3)[0]
    assert "were disturbed" in expecting("none", 1, 0, other_processes=1)[0]
    assert "were throttled" in expecting("none", 1, 0, throttled=1)[0]


def test_a_baseline_of_one_repetition_is_warned_of(faulty, tmp_path):
    document = faulty.document("Faulty steady")
    (tmp_path / "base.json").write_text(json.dumps(document))
    said = faulty(f"Faulty steady --benchmark_min_time=1x --expect={tmp_path}/base.json").stderr
    assert "ran once" in said


def test_misses_have_units_and_the_worst_comes_first(bench, baseline):
    for rate, latency, worst in (1e3, 1e-6, " ns was"), (1e8, 1e-3, " GB/s was"):
        errors = check(bench, baseline(rate, latency), 3)
        first, _ = (line for line in errors.splitlines() if line.startswith("bench: miss"))
        assert worst in first and "e+" not in first
