"""A fleet against the file of --expect."""

import copy

import pytest
from fleets import (
    DRAM,
    H2D,
    day,
    documents,
    doubts,
    host,
    parts,
    row_of,
    run_fleet,
    slow,
    verdict_on,
    write,
)
from made_up import case, failed


def test_a_baseline_finds_a_fleet_that_is_slow_throughout():
    (baseline,) = documents(1, noise=0)
    results = documents(4, *(slow(node, "link", 0.75) for node in range(4)))
    assert verdict_on(results).suspects == []
    assert len(verdict_on(results, baseline=baseline).suspects) == 4
    assert verdict_on(results, "--tolerance=transfer=40", baseline=baseline).suspects == []


def test_a_baseline_allows_for_its_own_noise_and_misses_an_absent_case():
    (saved,) = documents(1, noise=0)
    baseline = copy.deepcopy(saved)
    baseline["benchmarks"] += case("Flops", 95, 100, 105)
    assert parts(verdict_on([saved], baseline=baseline)) == {host(0): "absence"}
    for value, code in (99, 0), (85, 2), (75, 3):
        today = saved | {"benchmarks": saved["benchmarks"] + case("Flops", value)}
        assert verdict_on([today], baseline=baseline).code == code


@pytest.mark.parametrize(
    ("limited", "memory", "code"),
    [(True, 4e8, 2), (False, 4e8, 3), (True, 2e10, 3)],
)
def test_a_case_that_a_limit_gave_another_size_is_not_absent(limited, memory, code):
    (saved,) = documents(1, noise=0)
    baseline = copy.deepcopy(saved)
    baseline["benchmarks"] += case("Flops", 100)
    baseline["context"]["device_memory_bytes"] = 2e10
    saved["context"] |= {"device_memory_bytes": memory, "memory_limited": limited}
    for run in baseline, saved:
        run["context"]["backend"] = "openmp"
    assert verdict_on([saved], baseline=baseline).code == code


def test_a_baseline_is_for_the_runs_that_were_made_like_it():
    (alone,) = documents(1, noise=0)
    jobs = documents(4, *(slow(node, "link", 0.7) for node in range(4)), gpus=4)
    assert "other ranks on a host" in verdict_on(jobs, baseline=alone).notes[0]
    assert verdict_on(jobs + documents(4), baseline=alone).suspects == []


def test_a_loss_that_a_noisy_baseline_could_explain_is_no_pass(tmp_path):
    baseline, today = documents(2, noise=0)
    baseline["benchmarks"] += case("Flops", 85e9, 92e9, 100e9, 108e9, 115e9)
    today["benchmarks"] += case("Flops", 77e9)
    verdict = verdict_on([today], baseline=baseline)
    (doubt,) = verdict.undecided
    assert (verdict.code, doubt.host, doubt.reason) == (2, host(1), "baseline")
    assert (doubt.case, doubt.change) == ("Flops", pytest.approx(-0.23))
    write(tmp_path, [baseline, today])
    text = run_fleet(tmp_path, "1.json", "--expect=0.json", code=2).stdout
    assert text.startswith("Cannot tell") and "77.00 GB/s  100.0 GB/s  -23.0%" in text
    listed = run_fleet(tmp_path, "1.json", "--expect=0.json", "--format=hosts", code=2)
    assert listed.stdout == "" and host(1) in listed.stderr
    row_of(today, H2D)["bytes_per_second"] /= 2
    assert verdict_on([today], baseline=baseline).code == 3


@pytest.mark.parametrize("speed", [1, 0.5])
@pytest.mark.parametrize(
    ("change", "cause"), [({"threads": 24}, "24 threads"), ({"flush_cache": True}, "--flush-cache")]
)
def test_a_baseline_that_ran_otherwise_neither_passes_nor_accuses(change, cause, speed):
    (baseline,) = documents(1, noise=0)
    results = documents(4, *(slow(node, "memory", speed) for node in range(4)))
    for run in baseline, *results:
        run["context"] |= {"backend": "openmp", "threads": 48}
    baseline["context"] |= change
    verdict = verdict_on(results, baseline=baseline)
    assert (verdict.code, doubts(verdict)) == (2, {host(n): "not_comparable" for n in range(4)})
    assert cause in verdict.notes[0]


def test_an_epilogs_runs_beside_the_weekly_jobs_need_no_baseline_of_their_own():
    (baseline,) = documents(1, gpus=4, noise=0)
    jobs, epilogs = documents(4, gpus=4, weeks=2), documents(4, weeks=2)
    for run in epilogs:
        run["context"]["date"] = run["context"]["date"].replace("T03", "T09")
    assert verdict_on(jobs + epilogs, baseline=baseline).code == 0
    # Here the hosts have gone over to running in a way that the baseline cannot judge.
    assert verdict_on(jobs[:4] + epilogs, baseline=baseline).code == 2


def test_a_model_without_a_baseline_is_no_pass():
    results = documents(8)
    for run in results[4:]:
        run["context"]["device_name"] = "older"
    verdict = verdict_on(results, baseline=documents(1, noise=0)[0])
    assert (verdict.code, len(doubts(verdict))) == (2, 4)
    assert "none is of their device and backend" in verdict.notes[0]


def test_a_job_that_ended_early_drains_nobody():
    (baseline,) = documents(1, noise=0)
    (job,) = documents(5, one_job=True)
    job["benchmarks"] = job["benchmarks"][:2] + failed(job["benchmarks"][2]["name"], "interrupted")
    job["context"]["complete"] = False
    verdict = verdict_on([job], baseline=baseline)
    assert (verdict.code, len(doubts(verdict))) == (2, 5)


def test_a_retest_of_one_case_clears_it_and_misses_no_other():
    (baseline,) = documents(1, noise=0)
    (weekly,) = documents(1, slow(0, H2D, 0.5))
    (retest,) = documents(1)
    retest["benchmarks"] = [row_of(retest, H2D)]
    retest["context"]["date"] = f"{day(0)}T10:00:00Z"
    assert parts(verdict_on([weekly], baseline=baseline)) == {host(0): "link"}
    assert verdict_on([retest, weekly], baseline=baseline).code == 0


def test_a_run_of_another_suite_than_the_baselines_lacks_no_case():
    (baseline,) = documents(1, noise=0)
    results = documents(6, noise=0.002)
    for run in baseline, *results:
        run["context"]["memstrata_suite"] = "health"
    results[2]["benchmarks"].pop()
    assert parts(verdict_on(results, baseline=baseline)) == {host(2): "absence"}
    results[2]["context"]["memstrata_suite"] = "accept"
    verdict = verdict_on(results, baseline=baseline)
    assert (verdict.code, set(doubts(verdict))) == (2, {host(2)})
    assert "not_comparable" in {doubt.reason for doubt in verdict.undecided}


def noisy_links(name):
    return 0.05 if "Transfer" in name else 0.002


@pytest.mark.parametrize("seed", range(5))
def test_the_spread_of_a_group_excuses_all_but_a_device_far_below_it(seed):
    (baseline,) = documents(1, gpus=4, noise=0)
    results = documents(100, slow(7, H2D, 0.6, gpu=2), gpus=4, noise=noisy_links, seed=seed)
    verdict = verdict_on(results, baseline=baseline)
    assert [suspect.device for suspect in verdict.suspects] == ["GPU-7-2"]
    assert verdict.undecided == []
    strict = verdict_on(results, "--tolerance=10%", baseline=baseline)
    assert (parts(strict), set(doubts(strict).values())) == ({host(7): "link"}, {"baseline"})


@pytest.mark.parametrize("weeks", [1, 6])
@pytest.mark.parametrize("noise", [0.002, noisy_links])
def test_a_loss_of_the_whole_group_is_reported_once_and_drains_nobody(noise, weeks):
    (baseline,) = documents(1, noise=0)
    faults = [slow(node, "link", 0.88, since=weeks // 2) for node in range(100)]
    verdict = verdict_on(documents(100, *faults, noise=noise, weeks=weeks), baseline=baseline)
    assert (verdict.code, verdict.suspects, verdict.undecided) == (2, [], [])
    (note,) = verdict.notes
    assert "has lost in 2 cases" in note
    results = documents(100, *faults, slow(7, H2D, 0.6), noise=noise, weeks=weeks)
    assert parts(verdict_on(results, baseline=baseline)) == {host(7): "link"}


@pytest.mark.parametrize("bad", [10, 16])
def test_many_slow_hosts_do_not_pass_for_the_spread_of_their_group(bad):
    (baseline,) = documents(1, noise=0)
    results = documents(20, *(slow(node, "link", 0.85) for node in range(bad)))
    assert sorted(parts(verdict_on(results, baseline=baseline))) == list(map(host, range(bad)))


@pytest.mark.parametrize(("speed", "code"), [(0.917, 2), (0.98, 0)])
def test_a_whole_group_may_lose_less_than_one_device(speed, code):
    (baseline,) = documents(1, noise=0)
    results = documents(6, *(slow(node, DRAM, speed) for node in range(6)), noise=0.002)
    verdict = verdict_on(results, baseline=baseline)
    assert (verdict.code, DRAM in "".join(verdict.notes)) == (code, code == 2)
    assert verdict_on(results, "--tolerance=10%", baseline=baseline).code == 0
