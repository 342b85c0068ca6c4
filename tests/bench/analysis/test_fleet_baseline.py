"""A fleet against the file of --expect."""

import copy

import pytest
from fleets import documents, host, parts, slow, verdict_on
from made_up import case


def test_a_baseline_finds_a_fleet_that_is_slow_throughout():
    (baseline,) = documents(1, noise=0)
    results = documents(4, *(slow(node, "link", 0.85) for node in range(4)))
    assert verdict_on(results).suspects == []
    assert len(verdict_on(results, baseline=baseline).suspects) == 4
    assert verdict_on(results, [("transfer", 0.2)], baseline).suspects == []


def test_a_baseline_allows_for_its_own_noise_and_misses_an_absent_case():
    (saved,) = documents(1, noise=0)
    baseline = copy.deepcopy(saved)
    baseline["benchmarks"] += case("Flops", 95, 100, 105)
    assert parts(verdict_on([saved], baseline=baseline)) == {host(0): "ABSENCE"}
    for value, suspects in (85, 0), (75, 1):
        today = saved | {"benchmarks": saved["benchmarks"] + case("Flops", value)}
        assert len(verdict_on([today], baseline=baseline).suspects) == suspects


@pytest.mark.parametrize(
    ("limited", "memory", "accused"),
    [(True, 4e8, []), (False, 4e8, [host(0)]), (True, 2e10, [host(0)])],
)
def test_a_case_that_a_limit_gave_another_size_is_not_absent(limited, memory, accused):
    (saved,) = documents(1, noise=0)
    baseline = copy.deepcopy(saved)
    baseline["benchmarks"] += case("Flops", 100)
    baseline["context"]["device_memory_bytes"] = 2e10
    saved["context"] |= {"device_memory_bytes": memory, "memory_limited": limited}
    assert verdict_on([saved], baseline=baseline).suspect_hosts == accused


def test_a_baseline_is_for_the_runs_that_were_made_like_it():
    (alone,) = documents(1, noise=0)
    jobs = documents(4, *(slow(node, "link", 0.7) for node in range(4)), gpus=4)
    assert "other ranks on a host" in verdict_on(jobs, baseline=alone).notes[0]
    assert verdict_on(jobs + documents(4), baseline=alone).suspects == []
