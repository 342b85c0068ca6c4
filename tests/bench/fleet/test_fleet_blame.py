"""A fault goes to the device that has it, and no sound device is named beside it."""

import random
from datetime import datetime, timedelta, timezone

import pytest
from fleets import DRAM, H2D, documents, doubts, host, parts, row_of, slow, verdict_on
from made_up import failed
from test_fleet_nodes import named, plant, quiet_nodes, runs
from trial import change, run_release


def with_x8_slot(count):
    nodes = quiet_nodes(count)
    for node in nodes:
        plant("a link of x8", node, gpu=3)
    return nodes


def entry(word, gpu, kind="link", source="comparable_parts"):
    fields = {"part": f"GPU {gpu}", "verdict": word, "reasons": ["it is slow"]}
    return fields | {"kind": kind, "gpu": gpu, "source": source}


def acceptance(node, *entries):
    """Returns a run with other copies than the weekly ones, and with its own verdict."""
    (run,) = runs([node], week=0.1)
    for row in run["benchmarks"]:
        if row["part"] == "link":
            row["run_name"] = row["run_name"].replace("engine:copy", "engine:kernel")
            row["axes"]["engine"] = "kernel"
    run["context"]["verdict"] = list(entries)
    return run


@pytest.mark.parametrize("reference", ["peers", "baseline"])
def test_a_files_verdict_does_not_accuse_a_slot_that_is_slow_by_design(reference):
    nodes = with_x8_slot(6)
    weekly = runs(nodes if reference == "peers" else nodes[:1])
    baseline = runs(nodes)[5] if reference == "baseline" else None

    def suspects(gpu):
        run = acceptance(nodes[0], entry("suspect", gpu))
        return [found.device for found in verdict_on([*weekly, run], baseline=baseline).suspects]

    assert (suspects(3), suspects(4)) == ([], ["GPU-0-4"])
    nodes[0].gpus[3].speed["link"] *= 0.7
    assert suspects(3) == ["GPU-0-3"]


@pytest.mark.parametrize("partial", [1, 6])
def test_a_run_that_saw_some_gpus_is_not_compared_slot_by_slot(partial):
    nodes = with_x8_slot(6)
    for node in nodes[:partial]:
        node.gpus = node.gpus[2:6]

    def suspects():
        results = runs(nodes)
        for run in results:
            run["context"]["host_gpu_count"] = 8
        return named(verdict_on(results))

    assert suspects() == []
    change({"gpu_link_width": 4}, {"link": 0.25})(nodes[0], nodes[0].gpus[2])
    assert suspects() == [(host(0), "GPU-0-4", "link")]


def test_the_rows_of_a_gpu_that_the_file_does_not_describe_count_for_no_other():
    nodes = quiet_nodes()
    nodes[1].gpus[5].throttle_reasons = 0x40
    results = runs(nodes)
    del results[1]["context"]["other_gpus"]
    results[1]["context"]["verdict"] = [entry("suspect", 9)]
    assert {suspect.device for suspect in verdict_on(results).suspects} == {"device 5", ""}
    assert verdict_on(results + runs(quiet_nodes(), week=0.05)).suspects == []


@pytest.mark.parametrize(
    ("copies", "own", "accused"),
    [([5], [], {5, 6}), ([4, 5], [], {5}), ([5], [5], {5}), ([5], [6], {6}), ([2], [5], {2, 3, 5})],
)
def test_a_failed_copy_is_laid_to_the_end_that_explains_it(copies, own, accused):
    (run,) = runs(quiet_nodes(1))
    for row in run["benchmarks"]:
        if row.get("gpu") in {"peer_link": copies, "gpu_memory": own}.get(row["part"], []):
            row |= {"error_occurred": True, "error_message": "wrong words"}
    assert {int(suspect.device[-1]) for suspect in verdict_on([run]).suspects} == accused


def test_a_failed_copy_of_all_gpus_at_once_is_laid_to_the_one_that_fails_alone():
    (run,) = runs(quiet_nodes(1))
    for row in run["benchmarks"]:
        if row["part"] == "link" and "gpu" in row["axes"]:
            row["run_name"] += "/traffic:all"
            row["axes"]["traffic"] = "all"
        if "traffic" in row["axes"] or row.get("gpu") == 5:
            row |= {"error_occurred": True, "error_message": "a sticky error"}
    assert named(verdict_on([run])) == [(host(0), "GPU-0-5", "failure")]


@pytest.mark.parametrize("hosts", [3, 4, 6])
def test_the_noise_of_links_drains_no_host_of_a_small_group(hosts):
    def noise(name):
        return 0.065 if "d2h" in name else 0.004

    for seed in range(12):
        assert verdict_on(documents(hosts, gpus=8, noise=noise, seed=seed)).suspects == []
    results = documents(hosts, slow(1, "link", 0.6, gpu=2), gpus=8, noise=noise)
    assert named(verdict_on(results)) == [(host(1), "GPU-1-2", "link")]


def test_hosts_of_an_old_release_do_not_accuse_each_other_of_what_is_usual():
    nodes = quiet_nodes(20)
    numbers = random.Random(1)
    for node in nodes[3:]:
        for gpu in node.gpus:
            gpu.speed["gpu_memory"] = numbers.uniform(0.9, 1)
    for node in nodes[:3]:
        run_release(node, "0.0.9", 1)
    nodes[2].gpus[1].speed["gpu_memory"] = 0.92
    assert verdict_on(runs(nodes)).suspects == []
    assert named(verdict_on(runs(nodes[:3]))) == [(host(2), "GPU-2-1", "gpu_memory")]


@pytest.mark.parametrize("fault", [None, "remap", "failure", "verdict"])
def test_a_run_that_is_dated_ahead_hides_no_fault(fault):
    results = documents(6, weeks=2, noise=0.002)
    for number, run in enumerate(results):
        days = 23 if number == 3 else -8 if number < 6 else -1
        run["context"]["date"] = (datetime.now(timezone.utc) + timedelta(days)).isoformat()
        run["context"]["gpu_row_remap_failed"] = False
    ahead, latest = results[3], results[9]
    ahead["context"]["verdict"] = [entry("sound", 0)]
    latest["context"]["gpu_row_remap_failed"] = fault == "remap"
    latest["context"]["verdict"] = [entry("suspect", 0)] * (fault == "verdict")
    if fault == "failure":
        row_of(latest, H2D).update(failed(H2D)[0])
    verdict = verdict_on(results)
    assert (verdict.code, set(parts(verdict) | doubts(verdict))) == (3 if fault else 2, {host(3)})


def test_a_files_own_doubt_withholds_the_pass_until_a_later_run():
    results = documents(6, weeks=2, noise=0.002)
    results[3]["context"]["verdict"] = [entry("cannot tell", 0)]
    verdict = verdict_on(results[:6])
    assert (verdict.code, doubts(verdict)) == (2, {host(3): "recorded"})
    assert verdict_on(results).code == 0


def test_a_disturbed_run_passes_only_against_a_baseline():
    results = documents(6, weeks=2, noise=0.002)
    row_of(results[3], DRAM)["other_processes"] = 1
    verdict = verdict_on(results[:6])
    assert (verdict.code, doubts(verdict)) == (2, {host(3): "disturbed"})
    assert verdict_on(results).code == verdict_on(results[:6], baseline=results[0]).code == 0
