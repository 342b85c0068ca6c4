import copy
from datetime import datetime

import pytest
from fleets import DRAM, H2D, HEALTH, L2, day, documents, host, slow, verdict_on
from made_up import case, failed

from memstrata.errors import InputError
from memstrata.fleet.readings import day_of


def parts(verdict):
    return {one.device.host: one.part.name for one in verdict.suspects}


def change_of(suspect):
    dated = next(one for one in suspect.findings if one.since)
    return dated.test.value, day_of(dated.since)


def row_of(document, name):
    return next(row for row in document["benchmarks"] if row["name"] == name)


@pytest.mark.parametrize(("seed", "one_job"), [(1, False), (2, True), (3, True)])
def test_500_nodes_give_up_every_fault_and_at_most_one_sound_node(seed, one_job):
    faults = [
        slow(7, "memory", 0.92),
        slow(8, "link", 0.92, gpu=0),
        slow(9, "link", 0.5, gpu=3),
        slow(10, "memory", lambda week: 0.99**week),
        slow(11, L2, 0.92, gpu=1, since=6),
    ]
    verdict = verdict_on(documents(500, *faults, gpus=4, weeks=10, seed=seed, one_job=one_job))
    found = parts(verdict)
    wanted = {7: "GPU_MEMORY", 8: "LINK", 9: "LINK", 10: "GPU_MEMORY", 11: "CORES"}
    assert {node: found.pop(host(node), None) for node in wanted} == wanted
    assert len(found) <= 1
    assert verdict.suspects[0].device.name == "GPU-9-3"
    assert (verdict.silent, verdict.notes) == ([], [])


@pytest.mark.parametrize("seed", range(10))
def test_one_run_of_each_node_is_enough(seed):
    found = parts(verdict_on(documents(500, slow(3, H2D, 0.92), seed=seed, one_job=True)))
    assert found.pop(host(3)) == "LINK" and len(found) <= 1


def test_the_cases_of_a_part_show_together_what_none_shows_alone():
    results = documents(200, one_job=True, noise=0.02)
    for name in DRAM, "Stream/op:triad", "Stream/op:read", "Latency/level:dram":
        values = row_of(results[0], name)["rank_values"]
        values[5] = sorted(values)[100] * (1 / 0.94 if "Latency" in name else 0.94)
    assert parts(verdict_on(results)) == {host(5): "GPU_MEMORY"}


def test_each_case_has_its_own_threshold():
    faults = slow(1, H2D, 0.9), slow(2, DRAM, 0.96)
    results = documents(100, *faults, noise=lambda name: 0.06 if "Transfer" in name else 0.002)
    assert parts(verdict_on(results)) == {host(2): "GPU_MEMORY"}
    assert verdict_on(results, [("", 0.01), ("LEVEL:dram", 0.05), ("", 0.02)]).suspects == []
    with pytest.raises(InputError, match="no case has 'Tranfer'"):
        verdict_on(results, [("Tranfer", 0.1)])


def test_many_bad_nodes_do_not_hide_each_other_and_a_fast_one_is_no_suspect():
    faults = [slow(node, "memory", 0.9) for node in range(30)] + [slow(50, "memory", 1.5)]
    assert sorted(parts(verdict_on(documents(100, *faults)))) == list(map(host, range(30)))


def test_the_gpus_of_one_node_are_judged_by_each_other():
    (suspect,) = verdict_on(documents(1, slow(0, "link", 0.5, gpu=2), gpus=4)).suspects
    assert (suspect.device.name, suspect.findings[0].change) == (
        "GPU-0-2",
        pytest.approx(-0.5, 0.05),
    )


def test_unlike_hardware_is_judged_apart():
    results = documents(42, *(slow(node, "memory", 0.5) for node in range(20, 42)))
    for node, one in enumerate(results[20:], 20):
        one["context"]["device_name"] = "older" if node < 40 else "rare"
    verdict = verdict_on(results)
    assert verdict.suspects == []
    assert [len(group.devices) for group in verdict.groups] == [20, 20, 2]
    assert verdict.notes[0].startswith("Not judged") and "node040, node041" in verdict.notes[0]


@pytest.mark.parametrize(
    ("facts", "name"), [(lambda n: {"sockets": [n]}, "socket 1"), (lambda n: {}, "local rank 1")]
)
def test_a_slow_socket_is_named(facts, name):
    results = documents(20, slow(4, "memory", 0.92, gpu=1), gpus=2)
    for one in results:
        one["context"] |= {"backend": "openmp", "threads": 48}
        for rank in one["context"]["ranks"]:
            rank |= facts(rank["rank"])
            del rank["device_uuid"]
    (suspect,) = verdict_on(results).suspects
    assert (*suspect.device[:2], suspect.part.name) == (host(4), name, "SOCKET_MEMORY")


@pytest.mark.parametrize(
    ("fields", "part"),
    [
        ({"throttled": 1, "throttle_reasons": 0x20}, "COOLING"),
        ({"throttled": 1, "throttle_reasons": 0x4}, "COOLING_OR_POWER"),
        ({"throttled": 1, "rank_throttle_reasons": [0, 0x40]}, "COOLING"),
        ({"throttled": 1, "rank_throttle_reasons": [0x40, 0]}, "CORES"),
    ],
)
def test_throttling_of_the_slow_device_points_to_cooling(fields, part):
    results = documents(20, slow(4, L2, 0.8, gpu=1), gpus=2)
    row_of(results[4], L2).update(fields)
    assert parts(verdict_on(results)) == {host(4): part}


def test_a_power_limit_that_all_reach_explains_nothing():
    results = documents(20, slow(4, DRAM, 0.8))
    for one in results:
        row_of(one, DRAM).update(throttled=1, throttle_reasons=4)
    assert parts(verdict_on(results)) == {host(4): "GPU_MEMORY"}


@pytest.mark.parametrize(("users", "part"), [([4], "SETTING"), ([4, 5, 6], "LINK")])
def test_a_driver_is_blamed_unless_others_do_well_with_it(users, part):
    results = documents(20, slow(4, "link", 0.8))
    for node in users:
        results[node]["context"]["driver_version"] = "535"
    (suspect,) = verdict_on(results).suspects
    assert suspect.part.name == part
    assert suspect.settings == ["driver_version is 535, and most have 580"] * (part == "SETTING")


def test_in_a_job_each_rank_has_its_own_driver():
    (job,) = documents(20, slow(4, "link", 0.8), one_job=True)
    for rank in job["context"]["ranks"]:
        rank["driver_version"] = "535" if rank["rank"] == 4 else "580"
    assert parts(verdict_on([job])) == {host(4): "SETTING"}


def test_a_failure_is_the_worst_and_needs_no_group():
    results = documents(20, slow(4, "link", 0.1))
    results[9]["context"]["device_name"] = "rare"
    results[9]["benchmarks"] += failed("Flops", "verification failed")
    first, _ = verdict_on(results).suspects
    assert (first.device.host, first.findings[0].message) == (host(9), "verification failed")


def test_only_the_rank_that_failed_is_accused():
    (job,) = documents(5, one_job=True)
    problems = [{"rank": 2, "status": "silent", "message": "no answer"}]
    job["benchmarks"] += failed("Flops", rank_values=[1, 1, None, 1, 1], rank_problems=problems)
    assert parts(verdict_on([job])) == {host(2): "FAILURE"}


@pytest.mark.parametrize(("speed", "accused"), [(0.55, False), (0.2, True)])
@pytest.mark.parametrize("cause", [{"core_wait_fraction": 0.5}, {"other_processes": 1}])
def test_waiting_excuses_only_its_own_share(speed, accused, cause):
    results = documents(20, slow(4, DRAM, speed))
    row_of(results[4], DRAM).update(cause)
    verdict = verdict_on(results)
    assert (bool(verdict.suspects), "node004" in "".join(verdict.notes)) == (accused, not accused)


def test_one_bad_repetition_makes_no_suspect():
    results = documents(20)
    for node, one in enumerate(results):
        one["benchmarks"] += case("Flops", 100, 100, 10 if node == 4 else 100)
    assert verdict_on(results).suspects == []


def test_a_host_without_a_case_is_named():
    results = documents(20)
    results[4]["benchmarks"].remove(row_of(results[4], H2D))
    (note,) = verdict_on(results).notes
    assert H2D in note and note.endswith("node004.")


@pytest.mark.parametrize("nodes", [1, 30])
def test_a_step_and_a_drift_are_told_apart_and_dated(nodes):
    step = verdict_on(documents(nodes, slow(0, "memory", 0.89, since=6), weeks=10))
    assert [change_of(one) for one in step.suspects] == [("step", day(6))]
    fading = slow(0, "memory", lambda week: 0.985 ** (week - 5), since=5)
    (drift,) = verdict_on(documents(nodes, fading, weeks=16, noise=0.004)).suspects
    assert change_of(drift) in [("drift", day(week)) for week in (4, 5, 6)]


def test_a_node_that_fades_from_above_its_group_is_found():
    fading = slow(3, "memory", lambda week: 1.09 * 0.99**week)
    (suspect,) = verdict_on(documents(30, fading, weeks=10)).suspects
    assert "group" not in {one.test.value for one in suspect.findings}


def test_a_step_with_a_new_driver_blames_it():
    results = documents(1, slow(0, "link", 0.8, since=6), weeks=10)
    for one in results[6:]:
        one["context"]["driver_version"] = "590"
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
    assert parts(verdict_on(results[:15])) == {host(0): "FAILURE"}
    assert verdict_on(results).suspects == []


def test_what_all_have_lost_is_noted_and_drains_nobody():
    faults = [slow(node, "link", 0.9, since=5) for node in range(30)]
    verdict = verdict_on(documents(30, *faults, slow(3, "memory", 0.9, since=5), weeks=10))
    assert parts(verdict) == {host(3): "GPU_MEMORY"}
    (note,) = verdict.notes
    assert "in 2 cases" in note and day(5) in note


def test_order_and_copies_change_nothing():
    results = documents(10, slow(3, "memory", 0.9, since=5), weeks=10)
    plain, mixed = verdict_on(results), verdict_on(results[::-1] + results[:50])
    assert [one.findings[0].loss for one in mixed.suspects] == [plain.suspects[0].findings[0].loss]


def test_hosts_that_stopped_reporting_are_named():
    results = documents(20, weeks=10)
    gone = {host(3): day(5), host(4): day(8)}
    results = [
        one
        for one in results
        if one["context"]["date"][:10] <= gone.get(one["context"]["host_name"], "9")
    ]
    verdict = verdict_on(results)
    assert [(one.host, one.device, day_of(one.since)) for one in verdict.silent] == [
        (host(3), "", day(5))
    ]
    assert [one.host for one in verdict_on(results, silent_days=3).silent] == [host(3), host(4)]


def test_one_clock_that_runs_ahead_stops_no_other_host(monkeypatch):
    results = documents(20, weeks=4)
    results[-1]["context"]["date"] = results[-1]["context"]["date"].replace(day(3), day(7))
    assert len(verdict_on(results).silent) == 19
    today = datetime.fromisoformat(day(4)).timestamp()
    monkeypatch.setattr("time.time", lambda: today)
    assert verdict_on(results).silent == []


def test_a_replaced_gpu_is_forgiven_and_a_lost_one_is_named():
    results = documents(
        6, slow(1, "link", lambda week: 0.5 if week < 2 else 1, gpu=0), gpus=2, weeks=5
    )
    for one in results[12:]:
        ranks = one["context"]["ranks"]
        if ranks[0]["host"] == host(1):
            ranks[0]["device_uuid"] = "GPU-new"
        if ranks[0]["host"] == host(2):
            ranks.pop()
            for row in one["benchmarks"]:
                row["rank_values"].pop()
    verdict = verdict_on(results)
    assert verdict.suspects == []
    assert [(one.host, one.device) for one in verdict.silent] == [(host(2), "GPU-2-1")]
    assert verdict.notes == ["Taken to have been replaced: GPU-1-0 of node001."]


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


@pytest.mark.parametrize(("message", "accused"), [("aborted", [host(0)]), ("interrupted", [])])
def test_the_end_of_a_job_does_not_accuse_all_its_hosts(message, accused):
    (job,) = documents(20, one_job=True)
    job["benchmarks"] += failed("Flops", message)
    assert verdict_on([job]).suspect_hosts == accused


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
    problem = [{"rank": 0, "status": "failed", "message": "no GPU"}]
    before[1]["benchmarks"] += failed("Flops", rank_values=[None, 1], rank_problems=problem)
    assert verdict_on(before).suspect_hosts == [host(1)]
    retest = documents(2, gpus=2)[1]
    retest["context"]["date"] = f"{day(0)}T10:00:00Z"
    assert verdict_on([*before, retest]).suspects == []


def test_one_hosts_only_gpu_can_be_replaced():
    results = documents(1, slow(0, "link", lambda week: 0.5 if week == 4 else 1), weeks=7)
    for one in results[5:]:
        one["context"]["device_uuid"] = "GPU-new"
    assert verdict_on(results[:5]).suspects and not verdict_on(results).suspects


def test_another_run_does_not_clear_a_case_that_it_left_out():
    results = documents(10, slow(3, "link", 0.5, gpu=0), gpus=4)
    later = documents(10, weeks=2)[10:]
    assert parts(verdict_on(results + later)) == {host(3): "LINK"}


def test_gpus_without_a_uuid_are_known_by_their_number():
    results = []
    for gpu in range(3):
        for one in documents(4, slow(2, "link", 0.5 if gpu == 1 else 1), seed=gpu):
            del one["context"]["device_uuid"]
            one["context"]["command_line"] = ["bench", f"--device={gpu}"]
            results.append(one)
    assert [one.device[:2] for one in verdict_on(results).suspects] == [(host(2), "device 1")]


def test_most_of_a_fleet_can_stop_reporting():
    results = documents(30, weeks=4) + documents(2, weeks=10)[8:]
    assert len(verdict_on(results).silent) == 28
    twice = documents(20) + documents(15, weeks=21)[-15:]
    assert [one.host for one in verdict_on(twice).silent] == list(map(host, range(15, 20)))


def test_a_loss_that_some_were_spared_makes_suspects():
    faults = [slow(node, "link", 0.5, since=3) for node in range(18)]
    verdict = verdict_on(documents(30, *faults, weeks=10))
    assert sorted(verdict.suspect_hosts) == list(map(host, range(18)))


def test_the_gain_of_others_is_no_step():
    faults = [slow(node, "link", 1.08, since=5) for node in range(18)]
    verdict = verdict_on(documents(30, *faults, weeks=10))
    assert not any(one.since for suspect in verdict.suspects for one in suspect.findings)


def test_a_baseline_is_for_the_runs_that_were_made_like_it():
    (alone,) = documents(1, noise=0)
    jobs = documents(4, *(slow(node, "link", 0.7) for node in range(4)), gpus=4)
    assert "other ranks on a host" in verdict_on(jobs, baseline=alone).notes[0]
    assert verdict_on(jobs + documents(4), baseline=alone).suspects == []


def test_a_host_with_half_its_threads_is_judged_with_the_others():
    results = documents(10, slow(3, "memory", 0.5))
    for node, one in enumerate(results):
        one["context"] |= {"backend": "openmp", "threads": 24 if node == 3 else 48}
    assert verdict_on(results).suspects[0].settings == ["threads is 24, and most have 48"]
