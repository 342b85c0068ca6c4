"""bench-fleet, over the files that bench wrote on modelled nodes."""

import json
import os
import subprocess

import pytest

HEALTH = "--suite=health"


def fleet(runs, *options):
    command = [os.environ["BENCH_FLEET"], "--format=json", *options, *(run.path for run in runs)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def accused(report):
    """Returns each suspect's host, with the parts that its findings name."""
    return {
        (suspect["host"], finding["part"])
        for suspect in report["suspects"]
        for finding in suspect["findings"]
    }


@pytest.fixture(scope="module")
def sound(nodes):
    return [nodes.run(f"gpus=4 host={host}", HEALTH) for host in range(1, 7)]


def test_a_sound_fleet_passes(sound):
    code, report = fleet(sound)
    assert (code, report["hosts"], report["suspects"]) == (0, 6, [])


@pytest.mark.parametrize(
    ("fault", "part"),
    [
        ("nvlink_speed@2=0.3", "peer_link"),
        ("peer_access@2=0", "peer_link"),
        ("link_width@2=8", "link"),
        ("memory_speed@2=0.8", "gpu_memory"),
        ("remap_pending@2=1", "gpu_memory"),
        ("throttle_reasons@2=32 clock_mhz@2=1200", "gpu"),
    ],
)
def test_a_faulty_gpu_is_listed_under_its_own_uuid(nodes, sound, fault, part):
    code, report = fleet([*sound, nodes.run(f"gpus=4 host=7 {fault}", HEALTH)])
    assert code == 3
    assert {suspect["device"][:12] for suspect in report["suspects"]} == {"GPU-00070002"}
    assert accused(report) == {("node7", part)}


def test_a_gpu_that_corrupts_its_copies_is_named_without_its_peer(nodes, sound):
    code, report = fleet([*sound, nodes.run("gpus=4 host=7 corrupts@2=1", HEALTH)])
    devices = [suspect["device"][:12] for suspect in report["suspects"]]
    assert (code, devices) == (3, ["GPU-00070002"])


@pytest.mark.parametrize("settings", ["gpus=3", "gpus=4 cuda_error=802", "gpus=4 memory_gib=40"])
def test_a_node_that_lacks_something_stays_among_its_peers(nodes, sound, settings):
    code, report = fleet([*sound, nodes.run(f"{settings} host=7", HEALTH)])
    assert (code, {host for host, _ in accused(report)}) == (3, {"node7"})


def test_links_that_are_narrow_on_every_node_accuse_none(nodes):
    runs = [nodes.run(f"link_width=8 host={host}", HEALTH) for host in range(6)]
    code, report = fleet(runs)
    assert (code, report["suspects"]) == (0, [])


def test_a_jobs_ranks_are_judged_as_their_hosts(nodes):
    ranks = [f"host={host} remap_failed={int(host == 2)}" for host in range(4)]
    code, report = fleet([nodes.job(ranks, HEALTH)])
    assert (code, accused(report)) == (3, {("node2", "gpu_memory")})


def test_the_verdict_of_an_acceptance_counts(nodes):
    settings = ["", "", "switch_gbs@0=56 switch_gbs@1=56"]
    runs = [
        nodes.run(f"gpus=4 host={host} {fault}", "--suite=accept --benchmark_repetitions=3")
        for host, fault in enumerate(settings)
    ]
    code, report = fleet(runs)
    assert (code, accused(report)) == (3, {("node2", "link")})
    assert {suspect["device"][:12] for suspect in report["suspects"]} == {
        "GPU-00020000",
        "GPU-00020001",
    }


@pytest.mark.parametrize("fault", ["", "nvlink_speed@2=0.55", "link_speed@2=0.6", "link_width=4"])
def test_one_file_of_one_host_gets_the_answer_that_bench_gave(nodes, fault):
    run = nodes.run(f"gpus=4 {fault}", HEALTH)
    assert fleet([run])[0] == run.code


def test_a_delivery_whose_links_are_all_x4_is_undecided(nodes):
    code, report = fleet([nodes.run(f"link_width=4 host={host}", HEALTH) for host in range(5)])
    assert (code, report["suspects"], len(report["undecided"])) == (2, [], 5)
