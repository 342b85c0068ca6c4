"""What a device's earlier runs show: steps, drifts and recoveries."""

import pytest
from fleets import H2D, HEALTH, day, documents, host, parts, row_of, slow, verdict_on
from made_up import failed


def change_of(suspect):
    dated = next(finding for finding in suspect.findings if finding.since)
    return dated.test, dated.since


@pytest.mark.parametrize("nodes", [1, 30])
def test_a_step_and_a_drift_are_told_apart_and_dated(nodes):
    step = verdict_on(documents(nodes, slow(0, "memory", 0.89, since=6), weeks=10))
    assert [change_of(suspect) for suspect in step.suspects] == [("step", day(6))]
    fading = slow(0, "memory", lambda week: 0.985 ** (week - 5), since=5)
    (drift,) = verdict_on(documents(nodes, fading, weeks=16, noise=0.004)).suspects
    assert change_of(drift) in [("drift", day(week)) for week in (4, 5, 6)]


def test_a_node_that_fades_from_above_its_group_is_found():
    fading = slow(3, "memory", lambda week: 1.09 * 0.99**week)
    (suspect,) = verdict_on(documents(30, fading, weeks=10)).suspects
    assert "group" not in {finding.test for finding in suspect.findings}


def test_a_step_with_a_new_driver_blames_it():
    results = documents(1, slow(0, "link", 0.8, since=6), weeks=10)
    for run in results[6:]:
        run["context"]["driver_version"] = "590"
    assert verdict_on(results).suspects[0].settings == ["driver_version is 590, and was 580"]


@pytest.mark.parametrize("bad_weeks", [{8}, {0}, {4, 5, 6, 7}])
def test_a_node_that_has_recovered_is_no_suspect(bad_weeks):
    fault = slow(3, "memory", lambda week: 0.5 if week in bad_weeks else 1)
    assert verdict_on(documents(30, fault, weeks=10)).suspects == []


def test_a_little_noise_does_not_revive_an_old_loss():
    fault = slow(3, "link", lambda week: 0.5 if 3 <= week < 8 else 1)
    results = documents(200, fault, weeks=10)
    row_of(results[-197], H2D)["bytes_per_second"] = 0.962 * HEALTH[H2D][1]
    assert verdict_on(results).suspects == []


def test_a_failure_of_long_ago_is_forgotten():
    results = documents(5, weeks=8)
    results[0]["benchmarks"] += failed("Flops")
    assert parts(verdict_on(results[:15])) == {host(0): "failure"}
    assert verdict_on(results).suspects == []


def test_what_all_have_lost_is_noted_and_drains_nobody():
    faults = [slow(node, "link", 0.9, since=5) for node in range(30)]
    verdict = verdict_on(documents(30, *faults, slow(3, "memory", 0.9, since=5), weeks=10))
    assert parts(verdict) == {host(3): "gpu_memory"}
    (note,) = verdict.notes
    assert "in 2 cases" in note and day(5) in note
    unaccused = verdict_on(documents(30, *faults, weeks=10))
    assert (unaccused.code, unaccused.suspects) == (2, [])


@pytest.mark.parametrize("weeks", [2, 5])
def test_a_common_loss_shows_through_the_noise_of_each_link(weeks):
    faults = [slow(node, "link", 0.88, since=weeks - 1) for node in range(50)]
    results = documents(50, *faults, weeks=weeks, noise=lambda name: 0.06 * (name == H2D) + 0.002)
    verdict = verdict_on(results)
    assert (verdict.code, verdict.suspects) == (2, [])
    assert "in 2 cases" in verdict.notes[0]


def test_hosts_that_join_after_a_common_loss_do_not_accuse_the_rest():
    faults = [slow(node, "link", 0.88, since=3) for node in range(20)]
    results = documents(20, *faults, weeks=8)
    late = [run for run in results[:80] if run["context"]["host_name"] >= host(12)]
    verdict = verdict_on([run for run in results if run not in late])
    assert (verdict.code, verdict.suspects) == (2, [])


@pytest.mark.parametrize(("commit", "code"), [("same", 3), ("later", 0)])
def test_an_upgrade_cuts_a_nodes_history(commit, code):
    results = documents(1, slow(0, "memory", 0.8, since=5), weeks=8, noise=0.002)
    for week, run in enumerate(results):
        run["context"]["memstrata_commit"] = "same" if week < 5 else commit
    assert verdict_on(results).code == code


def test_order_and_copies_change_nothing():
    results = documents(10, slow(3, "memory", 0.9, since=5), weeks=10)
    plain, mixed = verdict_on(results), verdict_on(results[::-1] + results[:50])
    assert mixed.suspects == plain.suspects != []


@pytest.mark.parametrize(
    "rank",
    [
        {"device_name": "", "device_uuid": ""},
        {"device_uuid": "GPU-1-1"},
        {"device_uuid": "GPU-old"},
    ],
)
def test_a_repaired_host_is_cleared_by_its_next_job(rank):
    before = documents(6, slow(1, "link", 0.5, gpu=0), gpus=2)
    before[1]["context"]["ranks"][0] |= rank
    before[1]["context"]["device_uuid"] = rank["device_uuid"]
    problem = [{"rank": 0, "status": "failed", "message": "no GPU"}]
    before[1]["benchmarks"] += failed("Flops", rank_values=[None, 1], rank_problems=problem)
    assert list(parts(verdict_on(before))) == [host(1)]
    retest = documents(2, gpus=2)[1]
    retest["context"]["date"] = f"{day(0)}T10:00:00Z"
    assert verdict_on([*before, retest]).suspects == []


def test_another_run_does_not_clear_a_case_that_it_left_out():
    results = documents(10, slow(3, "link", 0.5, gpu=0), gpus=4)
    later = documents(10, weeks=2)[10:]
    assert parts(verdict_on(results + later)) == {host(3): "link"}


def test_a_loss_that_some_were_spared_makes_suspects():
    faults = [slow(node, "link", 0.5, since=3) for node in range(18)]
    verdict = verdict_on(documents(30, *faults, weeks=10))
    assert sorted(parts(verdict)) == list(map(host, range(18)))


def test_the_gain_of_others_is_no_step():
    faults = [slow(node, "link", 1.08, since=5) for node in range(18)]
    verdict = verdict_on(documents(30, *faults, weeks=10))
    assert not any(finding.since for suspect in verdict.suspects for finding in suspect.findings)
