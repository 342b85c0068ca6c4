"""A soak on modelled nodes. Only the copies run there, so no such soak can pass as a whole."""

import pytest
from test_fleet import fleet

POWER_CAP, THERMAL = 0x4, 0x20
LINKS = ("link", "peer_link")


def soak(nodes, settings):
    """No thread can be bound to this host's CPU, so its load is skipped and costs no time."""
    host = "pack:1 [numa(memory=68719476736)] core:1 pu:1(indexes=4000)"
    return nodes.run(settings, "--suite=soak --duration=0.5s", HWLOC_SYNTHETIC=host)


def test_sound_links_pass_at_the_power_cap_and_kernels_that_did_not_run_do_not(nodes):
    run = soak(nodes, f"gpus=2 throttle_reasons={POWER_CAP} clock_mhz=1400")
    assert run.code == 2
    assert run.verdicts("sound") == {(kind, gpu) for kind in LINKS for gpu in (0, 1)}
    assert run.verdicts("not measured") >= {("gpu_memory", 0), ("gpu_memory", 1), ("gpu", 1)}
    measured = [row for row in run.rows if row.get("verified")]
    assert {(row["throttled"], row["other_processes"]) for row in measured} == {(0, 0)}
    series = run.context["soak"]["devices"][-1]["series"]
    last = {name: values[-1] for name, values in series.items()}
    assert (last["celsius"], last["memory_celsius"], last["running_clock_hz"]) == (41, 48, 1.4e9)
    assert (last["errors"], last["ecc_corrected"]) == (0, 0)


@pytest.fixture(scope="module")
def faulty(nodes):
    faults = f"throttle_reasons@2={THERMAL} nvlink_speed@4=0.3 link_speed@5=0.3 link_width@6=8"
    return soak(nodes, f"gpus=8 {faults}")


def test_each_fault_is_named_with_its_part(faulty):
    assert faulty.code == 3
    assert faulty.verdicts("suspect") == {("gpu", 2), ("peer_link", 4), ("link", 5), ("link", 6)}


def test_the_fleet_names_them_too(faulty):
    code, report = fleet([faulty])
    assert code == 3
    assert {int(suspect["device"][4:12]) for suspect in report["suspects"]} == {2, 4, 5, 6}


def test_wrong_words_and_a_lost_gpu_fail_while_the_others_go_on(nodes):
    run = soak(nodes, "gpus=3 peer_access=0 corrupts@1=1 sticky_error@2=700")
    assert run.code == 1
    assert run.verdicts("suspect") == {("link", 1), ("link", 2)}
    assert run.verdicts("sound") == {("link", 0)}
    assert "GPU 1: link_errors began to rise" in run.stderr
    assert run.context["soak"]["devices"][-2]["series"]["link_errors"][-1] > 0


def test_a_gpu_that_admits_no_worker_is_no_pass(nodes):
    run = soak(nodes, "gpus=2 compute_mode=3")
    assert (run.code, run.verdicts("suspect"), run.verdicts("sound")) == (2, set(), {("link", 1)})


def test_links_that_are_all_slow_are_not_called_sound(nodes):
    run = soak(nodes, "gpus=2 link_speed=0.1")
    assert run.verdicts("cannot tell") == {("link", 0), ("link", 1)}


def test_a_gpu_without_a_context_does_not_fail_its_neighbour(nodes):
    run = soak(nodes, "gpus=3 context_error@2=214")
    assert {gpu for _, gpu in run.verdicts("suspect")} == {2}


def test_an_interrupted_soak_keeps_the_faults_of_every_gpu(nodes):
    host = "pack:1 [numa(memory=68719476736)] core:1 pu:1(indexes=4000)"
    run = nodes.interrupt("gpus=3 remap_failed@2=1", "--suite=soak --duration=30s", host)
    assert (run.code, run.context["complete"]) == (130, False)
    code, report = fleet([run])
    assert (code, [int(suspect["device"][4:12]) for suspect in report["suspects"]]) == (3, [2])
