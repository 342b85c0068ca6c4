"""Runs bench and bench-predict together on this machine."""

import socket

from nvml_hidden import nvml_hidden  # noqa: F401
from pytest import approx

CASES = (
    "Gather N=3000 K=5 D=40 R=1 S=1,4 variant=plain,tuned Stream op=dot,triad "
    "Gather matrix=grid.mtx order=random layout=csr,sell,tiles components=2 R=1 "
    "Scatter matrix=grid.mtx variant=scatter_view,transposed R=1 "
    "SpMV side=12 variant=tuned,plain SpMV matrix=grid.mtx copies=3 layout=auto"
)


def test_this_machines_model_plans_the_cases_that_bench_runs(programs, monkeypatch):
    # Without huge pages, page faults take most of the time.
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
    # A GPU's meter moves ten times a second.
    once = "--benchmark_dry_run --energy-window=0.8"
    programs.run(
        f"bench --suite=model {once} --benchmark_context=site=lab --benchmark_out=model.json"
    )
    context = programs.load("model.json")["context"]
    assert (context["memstrata_suite"], context["site"]) == ("model", "lab")
    assert not context.keys() & {"host_name", "executable", "command_line", "device_uuid"}
    assert socket.gethostname() not in context.values()
    assert "GPU-" not in str(context) and "/bin/" not in str(context)
    families = {row["name"].partition("/")[0] for row in programs.load("model.json")["benchmarks"]}
    assert "Random" in families and not families & {"Scatter", "SpMV"}

    programs.run(f"bench {CASES} --benchmark_dry_run --benchmark_out=measured.json")
    programs.run(f"bench-predict model.json {CASES} --benchmark_out=predicted.json")
    measured, predicted = (
        programs.load(f"{name}.json")["benchmarks"] for name in ("measured", "predicted")
    )
    assert [row["name"] for row in predicted] == [row["name"] for row in measured]
    for real, guess in zip(measured, predicted, strict=True):
        for rate in "bytes_per_second", "items_per_second":
            done = real[rate] * real["seconds_per_pass"]
            assert guess[rate] * guess["seconds_per_pass"] == approx(done), real["name"]

    refusal = programs.run(f"bench {CASES} --expect=predicted.json", 2).stderr
    assert "a prediction, not a measurement" in refusal


def test_a_model_that_could_not_be_used_is_not_measured(programs):
    assert "leave out --flush-cache" in programs.run("bench --suite=model --flush-cache", 2).stderr


def test_keys_that_are_added_after_the_run_name_no_host_either(programs):
    flops = "Flops --suite=model --benchmark_min_time=0.02 --energy-window=0.8"
    programs.run(f"bench {flops} --benchmark_out=fast.json")
    baseline = programs.load("fast.json")
    for row in baseline["benchmarks"]:
        row["flops_per_second"] /= 1000
    programs.save("slow.json", baseline)
    programs.run(f"bench {flops} --expect=slow.json --benchmark_out=model.json")
    assert programs.load("model.json")["context"].keys() == baseline["context"].keys()
