"""Nodes with two sockets and eight GPUs, measured by one process or by eight ranks."""

import json
import shutil
import subprocess

import pytest
from fleets import doubts, host, parts, run_fleet, verdict_on, write
from nodes import GIB, H2D, TRIAD, sound_nodes
from trial import FAULTS, change, in_cpuset, on_every_gpu, run_release, try_fleet

both_shapes = pytest.mark.parametrize("mpi", [False, True])


def quiet_nodes(count=6, **options):
    return sound_nodes(count, quiet=True, **options)


def runs(nodes, week=0, mpi=False):
    return [json.loads(node.run(week, mpi)) for node in nodes]


def named(verdict):
    return [(suspect.host, suspect.device, suspect.part) for suspect in verdict.suspects]


def plant(fault, node, gpu=5):
    FAULTS[fault].plant(node, node.gpus[gpu])


@pytest.mark.parametrize(("seed", "mpi"), [(1, False), (6, True), (12, False), (17, True)])
def test_a_noisy_fleet_gives_up_every_fault_and_no_sound_node(seed, mpi):
    outcomes = list(try_fleet(seed, 50, mpi))
    assert outcomes == [(way, [], []) for way, _, _ in outcomes] and len(outcomes) == 4


@both_shapes
@pytest.mark.parametrize("nvlink", [False, True])
def test_what_a_site_was_built_with_passes(nvlink, mpi):
    nodes = quiet_nodes(nvlink=nvlink)
    for node in nodes:
        plant("a link of x8", node, gpu=3)
        on_every_gpu(change({"gpu_power_limit_watts": 300.0}))(node, None)
    results = runs(nodes, mpi=mpi)
    for run in results:
        entry = {"part": "GPU 3", "verdict": "suspect", "reasons": ["x8"], "source": "health"}
        run["context"]["verdict"] = [entry | {"kind": "link", "gpu": 3}]
    assert verdict_on(results).code == verdict_on(results[:1], baseline=results[1]).code == 0


@both_shapes
def test_a_later_clean_run_clears_every_fault(mpi):
    faults = [name for name, fault in FAULTS.items() if not fault.needs_history]
    nodes = quiet_nodes(len(faults) + 3)
    for fault, node in zip(faults, nodes, strict=False):
        plant(fault, node)
    before = runs(nodes, mpi=mpi)
    assert len(parts(verdict_on(before))) == len(faults)
    assert verdict_on(before + runs(quiet_nodes(len(nodes)), 1, mpi)).suspects == []


def test_each_finding_has_its_cause_and_part():
    nodes = quiet_nodes()
    plant("a pending remap", nodes[2])
    plant("a link of x8", nodes[2])
    plant("CUDA cannot start", nodes[4])
    gpu, whole = verdict_on(runs(nodes)).suspects
    found = [(finding.cause, finding.part) for finding in gpu.findings]
    assert found[:2] == [("remap_pending", "gpu_memory"), ("narrow_link", "link")]
    assert (gpu.device, gpu.findings[2].case[-6:]) == ("GPU-2-5", "/gpu:5")
    assert whole.device == "" and "system not yet initialized" in whole.findings[0].message
    assert parts(verdict_on(runs(nodes[4:5]))) == {host(4): "host"}


@both_shapes
@pytest.mark.parametrize("speed", [0.5, 0.85])
def test_a_gpu_with_slow_peer_links_is_the_only_suspect(speed, mpi):
    nodes = quiet_nodes()
    nodes[1].gpus[0].speed["peer_link"] = speed
    assert named(verdict_on(runs(nodes, mpi=mpi))) == [(host(1), "GPU-1-0", "peer_link")]


def test_heat_is_named_though_it_has_cost_no_speed_yet():
    nodes = quiet_nodes()
    nodes[1].gpus[4].throttle_reasons = 0x40
    assert named(verdict_on(runs(nodes))) == [(host(1), "GPU-1-4", "cooling")]


def test_the_gpus_of_one_host_may_differ_as_sound_cards_do():
    (node,) = quiet_nodes(1)
    change(speeds={"gpu_memory": 0.953, "link": 0.85})(node, node.gpus[2])
    assert verdict_on(runs([node])).suspects == []
    plant("8% of GPU memory's rate", node)
    assert named(verdict_on(runs([node]))) == [(host(0), "GPU-0-5", "gpu_memory")]


@pytest.mark.parametrize(("speed", "accused"), [(0.75, 0), (0.5, 8)])
def test_three_hosts_cannot_tell_how_far_the_links_of_hosts_differ(speed, accused):
    nodes = quiet_nodes(3)
    for node in nodes:
        for number, gpu in enumerate(node.gpus):
            gpu.speed["link"] = (1 + number / 400) * (speed if node.number == 1 else 1)
    assert len(verdict_on(runs(nodes, mpi=True)).suspects) == accused


def test_a_copy_that_took_another_kind_of_path_withholds_the_pass():
    results = runs(quiet_nodes())
    next(row for row in results[3]["benchmarks"] if row.get("peer") == 4)["path"] = "PCIe switch"
    assert doubts(verdict_on(results)) == {host(3): "lacking"}


def test_a_retest_of_one_gpu_clears_its_row_in_the_file_of_all():
    nodes = quiet_nodes()
    plant("8% of GPU memory's rate", nodes[2])
    (retest,) = runs(quiet_nodes()[2:3], week=0.1)
    retest["benchmarks"] = [row for row in retest["benchmarks"] if "gpu" not in row["axes"]]
    del retest["context"]["other_gpus"]
    assert named(verdict_on([*runs(nodes), retest])) == [(host(2), "GPU-2-5", "gpu_memory")]
    retest["context"] |= {"gpu": 5, "device_uuid": "GPU-2-5"}
    assert verdict_on([*runs(nodes), retest]).suspects == []


@both_shapes
@pytest.mark.parametrize("fault", ["all links at 12 GB/s", "CUDA cannot start"])
def test_what_all_hosts_report_is_said_once_and_drains_nobody(fault, mpi):
    nodes = quiet_nodes()
    for node in nodes:
        plant(fault, node)
    verdict = verdict_on(runs(nodes, mpi=mpi))
    assert (verdict.code, verdict.suspects) == (2, [])
    (note,) = verdict.notes
    assert ("system not yet initialized" if "CUDA" in fault else "GB/s is only") in note


def test_errors_are_faults_however_common():
    nodes = quiet_nodes()
    for node in nodes:
        plant("uncorrected errors", node)
    assert len(verdict_on(runs(nodes)).suspects) == 6


def test_where_all_have_less_than_the_baseline_the_one_with_least_is_named():
    *nodes, model = quiet_nodes(7)
    for node in nodes:
        node.facts["host_installed_bytes"] = (960 if node.number == 3 else 1024) * GIB
    verdict = verdict_on(runs(nodes), baseline=runs([model])[0])
    assert parts(verdict) == {host(3): "host"} and "6 of 6 hosts" in verdict.notes[0]


@pytest.mark.parametrize(("fault", "part"), [("SMT off", "host"), ("a lost GPU", "missing_gpu")])
def test_several_hosts_with_one_loss_form_no_group_of_their_own(fault, part):
    nodes = quiet_nodes(10)
    for node in nodes[:4]:
        plant(fault, node)
    assert parts(verdict_on(runs(nodes, mpi=True))) == dict.fromkeys(map(host, range(4)), part)


def test_hosts_of_half_the_size_need_a_baseline_of_their_own(tmp_path):
    nodes = quiet_nodes(8)
    for node in nodes[:3]:
        node.facts["host_installed_bytes"] //= 2
    results = runs(nodes)
    verdict = verdict_on(results)
    assert (verdict.code, doubts(verdict)) == (2, {host(n): "recorded" for n in range(3)})
    write(tmp_path, results)
    assert (
        run_fleet(tmp_path, ".", "--expect=7.json", "--format=hosts", code=3).stdout.count(",") == 2
    )
    run_fleet(tmp_path, ".", "--expect=7.json", "--expect=0.json")


def test_a_host_that_ran_otherwise_does_not_pass_on_its_equally_slow_gpus():
    nodes = quiet_nodes()
    on_every_gpu(change(speeds={"gpu_memory": 0.8}))(nodes[5], None)
    verdict = verdict_on(runs(nodes[:5]) + runs(nodes[5:], mpi=True))
    assert (verdict.code, {doubt.host for doubt in verdict.undecided}) == (2, {host(5)})
    assert "other_setup" in {doubt.reason for doubt in verdict.undecided}


@both_shapes
def test_a_job_in_a_cpuset_or_with_some_gpus_is_undecided(mpi):
    nodes = quiet_nodes()
    in_cpuset(nodes[1])
    del nodes[2].gpus[4:]
    results = runs(nodes, mpi=mpi)
    for facts in results[2]["context"], *results[2]["context"].get("ranks", []):
        facts["host_gpu_count"] = 8
    verdict = verdict_on(results)
    assert (verdict.code, set(doubts(verdict))) == (2, {host(1), host(2)})
    alone = verdict_on(results[2:3], baseline=results[0])
    assert (alone.code, doubts(alone)) == (
        2,
        {host(2): "other_setup" if not mpi else "not_comparable"},
    )


@pytest.mark.parametrize("with_baseline", [False, True])
def test_an_older_release_is_judged_but_its_slower_kernel_accuses_nobody(with_baseline):
    *nodes, model = quiet_nodes(8)
    baseline = runs([model])[0] if with_baseline else None
    run_release(nodes[0], "0.0.9", 1)
    assert verdict_on(runs(nodes), baseline=baseline).code == 0
    run_release(nodes[0], "0.0.9", 0.8)
    verdict = verdict_on(runs(nodes), baseline=baseline)
    assert (verdict.code, doubts(verdict)) == (2, {host(0): "other_release"})
    plant("a failed remap", nodes[0], gpu=2)
    plant("8% of GPU memory's rate", nodes[0])
    found = named(verdict_on(runs(nodes), baseline=baseline))
    assert found == [(host(0), "GPU-0-2", "gpu_memory"), (host(0), "GPU-0-5", "gpu_memory")]


def soaks(week):
    nodes = quiet_nodes()
    for node in nodes:
        on_every_gpu(change(speeds={TRIAD: 0.8, H2D: 0.8}))(node, None)
        node.context["memstrata_suite"] = "soak"
    return runs(nodes, week)


def test_a_soak_is_compared_only_with_soaks_and_its_verdict_holds_until_the_next():
    weekly = [run for week in range(3) for run in runs(quiet_nodes(), week)]
    results = soaks(2.5)
    assert verdict_on(weekly + results, baseline=weekly[0]).code == 0
    entry = {"part": "GPU 6", "verdict": "suspect", "reasons": ["it sagged"], "source": "soak"}
    results[3]["context"]["verdict"] = [entry | {"kind": "gpu", "gpu": 6, "gpu_uuid": "GPU-3-6"}]
    results += runs(quiet_nodes(), 3)
    assert named(verdict_on(results)) == [(host(3), "GPU-3-6", "gpu")]
    assert verdict_on(results + soaks(3.5)).code == 0


def test_a_failed_test_of_another_gpus_memory_goes_under_its_uuid():
    results = runs(quiet_nodes())
    row = {"run_name": "Integrity/gpu:4", "family": "Integrity", "axes": {"gpu": 4}, "gpu": 4}
    row |= {"part": "gpu_memory", "figure": "bytes_per_second", "error_occurred": True}
    results[3]["benchmarks"].append(row | {"error_message": "3 wrong words"})
    (suspect,) = verdict_on(results).suspects
    (finding,) = suspect.findings
    assert (suspect.device, finding.part, finding.message) == (
        "GPU-3-4",
        "gpu_memory",
        "3 wrong words",
    )


def test_prometheus_gets_rates_errors_and_temperatures_in_base_units(tmp_path):
    nodes = quiet_nodes(3)
    nodes[1].gpus[5].facts |= {"gpu_ecc_corrected_aggregate": 7, "gpu_temperature_celsius": 71}
    results = runs(nodes) + runs(nodes, 1, mpi=True)
    triad = next(row for row in results[0]["benchmarks"] if row["run_name"] == TRIAD)
    for size in range(40):
        results[0]["benchmarks"].append(
            triad | {"run_name": f"Stream/size:{size}", "axes": {"size": size}}
        )
    text = run_fleet(write(tmp_path, results), ".", "--format=prometheus", code=None).stdout
    samples = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(samples)) == len(samples)

    def value(name, labels):
        return float(
            dict(samples)[f'memstrata_fleet_{name}{{host="node001",device="GPU-1-5",{labels}}}']
        )

    in_dram = 'part="gpu_memory",case="{}"'.format
    assert value("bandwidth_bytes_per_second", in_dram(TRIAD)) == pytest.approx(3067e9, 0.01)
    assert value("latency_seconds", in_dram("Latency/level:dram/size:268435456")) == pytest.approx(
        348e-9, 0.01
    )
    assert value("gpu_ecc_errors", 'type="corrected",period="aggregate"') == 7
    assert value("gpu_temperature_celsius", 'sensor="gpu"') == 71
    assert text.count('case="Stream/size:') == 16 - 12
    if shutil.which("promtool"):
        subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
