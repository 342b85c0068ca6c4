"""Which devices fall behind comparable ones, and which part is blamed."""

import pytest
from fleets import (
    DRAM,
    H2D,
    L2,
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
    wanted = {7: "gpu_memory", 8: "link", 9: "link", 10: "gpu_memory", 11: "cores"}
    assert {node: found.pop(host(node), None) for node in wanted} == wanted
    assert len(found) <= 1
    assert verdict.suspects[0].device == "GPU-9-3"
    assert (verdict.silent, verdict.notes) == ([], [])


@pytest.mark.parametrize("seed", range(10))
def test_one_run_of_each_node_is_enough(seed):
    found = parts(verdict_on(documents(500, slow(3, H2D, 0.92), seed=seed, one_job=True)))
    assert found.pop(host(3)) == "link" and len(found) <= 1


def test_the_cases_of_a_part_show_together_what_none_shows_alone():
    results = documents(200, one_job=True, noise=0.02)
    for name in DRAM, "Stream/op:triad", "Stream/op:read", "Latency/level:dram":
        values = row_of(results[0], name)["rank_values"]
        values[5] = sorted(values)[100] * (1 / 0.94 if "Latency" in name else 0.94)
    assert parts(verdict_on(results)) == {host(5): "gpu_memory"}


def test_each_case_has_its_own_threshold(tmp_path):
    faults = slow(1, H2D, 0.9), slow(2, DRAM, 0.96)
    results = documents(100, *faults, noise=lambda name: 0.06 if "Transfer" in name else 0.002)
    assert parts(verdict_on(results)) == {host(2): "gpu_memory"}
    tolerances = "--tolerance=1", "--tolerance=LEVEL:dram=5", "--tolerance=2"
    assert verdict_on(results, *tolerances).suspects == []
    done = run_fleet(write(tmp_path, results), ".", "--tolerance=Tranfer=10%", code=2)
    assert "no case has 'Tranfer'" in done.stderr


@pytest.mark.parametrize(("speed", "code"), [(0.905, 3), (0.915, 0)])
def test_a_tolerance_means_the_same_against_a_group_and_a_baseline(speed, code):
    results = documents(10, slow(3, H2D, speed), noise=0)
    assert verdict_on(results, "--tolerance=10%").code == code
    assert verdict_on(results[3:4], "--tolerance=10%", baseline=results[0]).code == code


def test_many_bad_nodes_do_not_hide_each_other_and_a_fast_one_is_no_suspect():
    faults = [slow(node, "memory", 0.9) for node in range(30)] + [slow(50, "memory", 1.5)]
    assert sorted(parts(verdict_on(documents(100, *faults)))) == list(map(host, range(30)))


@pytest.mark.parametrize(("nodes", "bad"), [(6, 3), (100, 50), (100, 60)])
def test_half_of_a_fleet_at_half_speed_is_named(nodes, bad):
    results = documents(nodes, *(slow(node, "memory", 0.5) for node in range(bad)))
    assert parts(verdict_on(results)) == {host(node): "gpu_memory" for node in range(bad)}


def test_a_few_fast_hosts_or_slow_slots_in_every_host_accuse_nobody():
    fast = [slow(node, "memory", 2) for node in range(4)]
    assert verdict_on(documents(20, *fast)).suspects == []
    slots = [slow(node, "link", 0.5, gpu=1) for node in range(20)]
    assert verdict_on(documents(20, *slots, gpus=2)).suspects == []


def test_one_slow_slot_of_eight_is_compared_with_itself():
    slots = [slow(node, "link", 0.5, gpu=3) for node in range(6)]
    verdict = verdict_on(documents(6, *slots, slow(2, "link", 0.8, gpu=3), gpus=8))
    assert [suspect.device for suspect in verdict.suspects] == ["GPU-2-3"]


def test_where_outliers_are_common_a_loss_needs_a_second_reading():
    outliers = [slow(node, H2D, 0.9 - node / 1000) for node in range(0, 100, 10)]
    verdict = verdict_on(documents(100, *outliers, slow(7, "link", 0.8)))
    assert parts(verdict) == {host(7): "link"}
    assert doubts(verdict) == {host(node): "unconfirmed" for node in range(0, 100, 10)}


def test_the_gpus_of_one_node_are_judged_by_each_other():
    (suspect,) = verdict_on(documents(1, slow(0, "link", 0.5, gpu=2), gpus=4)).suspects
    assert (suspect.device, suspect.findings[0].change) == (
        "GPU-0-2",
        pytest.approx(-0.5, 0.05),
    )


def test_unlike_hardware_is_judged_apart():
    results = documents(42, *(slow(node, "memory", 0.5) for node in range(20, 42)))
    for node, run in enumerate(results[20:], 20):
        run["context"]["device_name"] = "older" if node < 40 else "rare"
    verdict = verdict_on(results)
    assert verdict.suspects == []
    assert [len(group.hosts) for group in verdict.groups] == [20, 20, 2]
    assert (verdict.code, verdict.not_judged) == (2, [host(40), host(41)])
    assert verdict.notes[0].startswith("Not judged") and "node040, node041" in verdict.notes[0]


@pytest.mark.parametrize(
    ("facts", "name"), [(lambda n: {"sockets": [n]}, "socket 1"), (lambda n: {}, "local rank 1")]
)
def test_a_slow_socket_is_named(facts, name):
    results = documents(20, slow(4, "memory", 0.92, gpu=1), gpus=2)
    for run in results:
        run["context"] |= {"backend": "openmp", "threads": 48}
        for rank in run["context"]["ranks"]:
            rank |= facts(rank["rank"])
            del rank["device_uuid"]
    (suspect,) = verdict_on(results).suspects
    assert (suspect.host, suspect.device, suspect.part) == (host(4), name, "socket_memory")


@pytest.mark.parametrize(
    ("fields", "part"),
    [
        ({"throttled": 1, "throttle_reasons": 0x20}, "cooling"),
        ({"throttled": 1, "throttle_reasons": 0x4}, "cooling_or_power"),
        ({"throttled": 1, "rank_throttle_reasons": [0, 0x40]}, "cooling"),
        ({"throttled": 1, "rank_throttle_reasons": [0x40, 0]}, "cores"),
    ],
)
def test_throttling_of_the_slow_device_points_to_cooling(fields, part):
    results = documents(20, slow(4, L2, 0.8, gpu=1), gpus=2)
    row_of(results[4], L2).update(fields)
    assert parts(verdict_on(results)) == {host(4): part}


def test_a_power_limit_that_all_reach_explains_nothing():
    results = documents(20, slow(4, DRAM, 0.8))
    for run in results:
        row_of(run, DRAM).update(throttled=1, throttle_reasons=4)
    assert parts(verdict_on(results)) == {host(4): "gpu_memory"}


@pytest.mark.parametrize(("users", "part"), [([4], "setting"), ([4, 5, 6], "link")])
def test_a_driver_is_blamed_unless_others_do_well_with_it(users, part):
    results = documents(20, slow(4, "link", 0.8))
    for node in users:
        results[node]["context"]["driver_version"] = "535"
    (suspect,) = verdict_on(results).suspects
    assert suspect.part == part
    assert suspect.settings == ["driver_version is 535, and most have 580"] * (part == "setting")


def test_in_a_job_each_rank_has_its_own_driver():
    (job,) = documents(20, slow(4, "link", 0.8), one_job=True)
    for rank in job["context"]["ranks"]:
        rank["driver_version"] = "535" if rank["rank"] == 4 else "580"
    assert parts(verdict_on([job])) == {host(4): "setting"}


def test_a_failure_is_the_worst_and_needs_no_group():
    results = documents(20, slow(4, "link", 0.1))
    results[9]["context"]["device_name"] = "rare"
    results[9]["benchmarks"] += failed("Flops", "verification failed")
    first, _ = verdict_on(results).suspects
    assert (first.host, first.findings[0].message) == (host(9), "verification failed")


def test_only_the_rank_that_failed_is_accused():
    (job,) = documents(5, one_job=True)
    problems = [{"rank": 2, "status": "silent", "message": "no answer"}]
    job["benchmarks"] += failed("Flops", rank_values=[1, 1, None, 1, 1], rank_problems=problems)
    assert parts(verdict_on([job])) == {host(2): "failure"}


@pytest.mark.parametrize(("speed", "accused"), [(0.55, False), (0.2, True)])
@pytest.mark.parametrize("cause", [{"core_wait_fraction": 0.5}, {"other_processes": 1}])
def test_waiting_excuses_only_its_own_share(speed, accused, cause):
    results = documents(20, slow(4, DRAM, speed))
    row_of(results[4], DRAM).update(cause)
    verdict = verdict_on(results)
    assert (verdict.code, "node004" in "".join(verdict.notes)) == (3 if accused else 2, not accused)


def test_one_bad_repetition_makes_no_suspect():
    results = documents(20)
    for node, run in enumerate(results):
        run["benchmarks"] += case("Flops", 100, 100, 10 if node == 4 else 100)
    assert verdict_on(results).suspects == []


def test_a_host_without_a_case_is_named():
    results = documents(20)
    results[4]["benchmarks"].remove(row_of(results[4], H2D))
    verdict = verdict_on(results)
    assert (verdict.code, doubts(verdict)) == (2, {host(4): "lacking"})
    (note,) = verdict.notes
    assert H2D in note and note.endswith("node004.")


@pytest.mark.parametrize(("message", "accused"), [("aborted", [host(0)]), ("interrupted", [])])
def test_the_end_of_a_job_does_not_accuse_all_its_hosts(message, accused):
    (job,) = documents(20, one_job=True)
    job["benchmarks"] += failed("Flops", message)
    assert list(parts(verdict_on([job]))) == accused


def test_gpus_without_a_uuid_are_known_by_their_number():
    results = []
    for gpu in range(3):
        for run in documents(4, slow(2, "link", 0.5 if gpu == 1 else 1), seed=gpu):
            del run["context"]["device_uuid"]
            run["context"]["command_line"] = ["bench", f"--device={gpu}"]
            results.append(run)
    assert [(suspect.host, suspect.device) for suspect in verdict_on(results).suspects] == [
        (host(2), "device 1")
    ]


def test_a_host_with_half_its_threads_is_judged_with_the_others():
    results = documents(10, slow(3, "memory", 0.5))
    for node, run in enumerate(results):
        run["context"] |= {"backend": "openmp", "threads": 24 if node == 3 else 48}
    assert verdict_on(results).suspects[0].settings == ["threads is 24, and most have 48"]


def test_a_run_that_was_cut_short_withholds_the_pass_until_the_next():
    results = documents(5, weeks=2)
    results[2]["context"]["complete"] = False
    first_week = verdict_on(results[:5])
    assert (first_week.code, doubts(first_week)) == (2, {host(2): "cut_short"})
    assert verdict_on(results).code == 0


def test_earlier_runs_do_not_pass_a_host_whose_last_run_has_no_peer():
    results = documents(5, weeks=3)
    for run in results:
        run["context"] |= {"backend": "openmp", "threads": 48}
    results[7]["context"]["threads"] = 24
    second_week = verdict_on(results[:10])
    assert (second_week.code, doubts(second_week)) == (2, {host(2): "not_judged"})
    assert verdict_on(results).code == 0
