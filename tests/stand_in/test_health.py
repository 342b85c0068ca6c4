"""The health suite on modelled nodes: alone, with a baseline and under MPI."""

import json

import pytest
from conftest import topology

HEALTH = "--suite=health"
THERMAL = 0x20
BRIDGED = "has_bridges=1 nvlinks_down=6"
ULIMIT = {"launcher": ["prlimit", f"--as={8 << 30}"]}

# Each fault is planted in one GPU, and must be named as a fault of this part of it.
FAULTS = {
    "nvlink_speed@=0.3": "the peer links of ",
    "nvlink_speed@=0.55": "the peer links of ",
    "nvlinks_down@=2": "the peer links of ",
    "nvlinks@=0": "the peer links of ",
    "peer_access@=0": "the peer links of ",
    f"throttle_reasons@={THERMAL} clock_mhz@=1200": "",
    "power_limit@=250": "",
    "memory_speed@=0.3": "the memory of ",
    "memory_gib@=40": "the memory of ",
    "link_speed@=0.19": "the PCIe link of ",
    "link_width@=8": "the PCIe link of ",
    "link_generation@=3": "the PCIe link of ",
    "ecc_uncorrected@=1": "the memory of ",
    "earlier_ecc_uncorrected@=12": "the memory of ",
    "ecc_uncorrected_per_copy@=1": "the memory of ",
    "ecc_corrected@=50000": "the memory of ",
    "ecc_corrected_per_copy@=500": "the memory of ",
    "remap_pending@=1": "the memory of ",
    "remap_failed@=1": "the memory of ",
}
# These show with no other GPU to compare with.
LONE_FAULTS = [fault for fault in FAULTS if not fault.startswith(("nvlink", "peer", "memory_gib"))]


def planted(fault, gpu):
    return fault.replace("@", f"@{gpu}")


@pytest.mark.parametrize(
    "settings",
    [
        "gpus=1",
        "gpus=2",
        "gpus=8",
        "gpus=4 has_nvswitch=0",
        f"gpus=4 {BRIDGED}",
        f"gpus=4 {BRIDGED} nvlinks_down@2=18 nvlinks_down@3=18",
        "gpus=2 link_width=8 link_generation=4",
        "gpus=8 nvlinks=0",
        "gpus=2 nvlinks=0 peer_access=0",
        "gpus=2 compute_mode=3",
        "gpus=2 link_width=8 max_link_width=8",
        "gpus=2 ecc_corrected=3 earlier_ecc_uncorrected=1 remapped_uncorrected=1",
    ],
)
def test_a_sound_node_passes(nodes, settings):
    run = nodes.run(settings, HEALTH)
    assert (run.code, run.stderr) == (0, "")
    gpus = set(range(run.context["visible_gpu_count"]))
    for part in "gpu_memory", "link":
        assert {row.get("gpu", 0) for row in run.rows if row["part"] == part} == gpus
    assert {row.get("other_processes", 0) for row in run.rows} == {0}


def test_the_context_describes_every_gpu(baseline):
    context = baseline.context
    gpus = [context, *context["other_gpus"]]
    assert [gpu["gpu_ordinal"] for gpu in gpus] == list(range(8))
    assert len({gpu["gpu_uuid"] for gpu in gpus}) == 8
    for gpu in gpus:
        assert gpu["gpu_peers"] == [peer for peer in range(8) if peer != gpu["gpu_ordinal"]]
        assert (gpu["gpu_link_generation"], gpu["gpu_link_width"]) == (5, 16)
        assert (gpu["gpu_nvlinks"], gpu["gpu_nvlinks_active"]) == (18, 18)
        assert (gpu["gpu_temperature_celsius"], gpu["gpu_memory_temperature_celsius"]) == (41, 48)
        assert gpu["gpu_memory_bytes"] == 80 << 30
    assert (context["host_cpu_count"], context["host_installed_bytes"]) == (4, 64 << 30)
    shares = {"link": 0.87, "peer_link": 0.78, "gpu_memory": None}
    for row in baseline.rows:
        assert row.get("link_fraction") == pytest.approx(shares[row["part"]], rel=0.01)
        assert row.get("path") == ("NVLink" if row["part"] == "peer_link" else None)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_of_one_gpu_among_eight_is_named(nodes, fault):
    run = nodes.run(f"gpus=8 {planted(fault, 5)}", HEALTH)
    assert (run.code, run.suspects()) == (3, {f"{FAULTS[fault]}GPU 5 on node0"}), run.stderr


@pytest.mark.parametrize("fault", LONE_FAULTS)
def test_a_fault_of_a_lone_gpu_is_named(nodes, fault):
    run = nodes.run(planted(fault, 0), HEALTH)
    assert (run.code, run.suspects()) == (3, {f"{FAULTS[fault]}GPU 0 on node0"}), run.stderr


@pytest.mark.parametrize(
    ("fault", "part"), [("nvlink_speed=0.3", "peer links"), ("link_speed=0.19", "PCIe link")]
)
def test_parts_that_are_all_far_below_their_limit_are_named(nodes, fault, part):
    run = nodes.run(f"gpus=2 {fault}", HEALTH)
    assert (run.code, run.suspects()) == (3, {f"the {part} of GPU {n} on node0" for n in (0, 1)})


@pytest.mark.parametrize("lost", [(2, 3), (0, 2, 4, 5)])
def test_gpus_behind_a_switch_lack_no_bridge(nodes, lost):
    run = nodes.run("gpus=8 " + " ".join(f"nvlinks_down@{gpu}=18" for gpu in lost), HEALTH)
    assert (run.code, run.suspects()) == (3, {f"the peer links of GPU {n} on node0" for n in lost})


@pytest.mark.parametrize(
    "loss", ["link_width=4", "link_generation=3", "nvlinks_down=2", "peer_access=0"]
)
def test_only_a_baseline_vouches_for_a_loss_that_all_gpus_share(nodes, loss):
    run = nodes.run(f"gpus=2 {loss}", HEALTH)
    assert (run.code, run.suspects()) == (2, set()), run.stderr
    assert run.stderr.count("bench: cannot tell: ") == 2
    assert nodes.run(f"gpus=2 {loss}", f"{HEALTH} --expect={run.path}").code == 0


def test_a_prohibited_gpu_is_no_lost_peer(nodes, baseline):
    alone = nodes.run("gpus=8 compute_mode@5=2", HEALTH)
    assert (alone.code, alone.suspects()) == (2, set()), alone.stderr
    run = nodes.run("gpus=8 compute_mode@5=2", f"{HEALTH} --expect={baseline.path}")
    assert (run.code, run.suspects()) == (3, set()), run.stderr
    assert all("GPU 5, GPU-00000005" in miss["text"] for miss in run.context["misses"])


@pytest.mark.parametrize("fault", ["nvlink_speed@5=0.66", "corrupts@5=1"])
def test_a_miss_names_the_gpu_at_fault(nodes, baseline, fault):
    run = nodes.run(f"gpus=8 {fault}", f"{HEALTH} --expect={baseline.path}")
    first = run.context["misses"][0]["text"]
    assert "(GPU 5, GPU-00000005-0000-0000-0000-000000000000): " in first, run.stderr


def test_a_baseline_of_another_suite_is_refused_unless_its_cases_run(nodes, baseline, tmp_path):
    document = json.loads(baseline.path.read_text())
    document["context"]["memstrata_suite"] = "quick"
    other = tmp_path / "other.json"
    other.write_text(json.dumps(document))
    assert nodes.run("gpus=8 memory_speed@2=0.82", f"{HEALTH} --expect={other}").code == 3
    with pytest.raises(AssertionError, match="the baseline is of the quick suite"):
        nodes.run("gpus=8", f"{HEALTH} --benchmark_filter=h2d --expect={other}")


@pytest.mark.parametrize("fault", ["corrupts@1=1", "sticky_error@1=214", "context_error@1=214"])
def test_a_gpu_that_cannot_copy_fails_its_own_cases(nodes, fault):
    run = nodes.run(f"gpus=4 {fault}", HEALTH)
    failed = {row.get("gpu", 0) for row in run.rows if row.get("error_occurred")}
    assert run.code == 1 and 1 in failed
    # GPU 0 copies to GPU 1, which takes a working context there.
    assert failed <= ({1} if fault.startswith("corrupts") else {0, 1})
    assert all(row["verified"] for row in run.rows if row.get("gpu", 0) > 1)


def test_a_busy_gpu_is_neither_passed_nor_accused(nodes):
    for settings in "memory_speed@1=0.3", "compute_mode@1=3":
        run = nodes.run(f"gpus=2 other_processes@1=1 {settings}", HEALTH)
        assert (run.code, run.suspects()) == (2, set()), run.stderr


@pytest.mark.parametrize(
    ("settings", "hardware", "suspect"),
    [
        ("gpus=8", {}, None),
        ("gpus=7", {}, "the host"),
        ("gpus=8", {"gibibytes": 60}, "the host"),
        ("gpus=8", {"cores": 3}, "the host"),
        ("gpus=8 memory_speed@2=0.82", {}, "the memory of GPU 2"),
    ],
)
def test_the_baseline_is_the_nodes_specification(nodes, baseline, settings, hardware, suspect):
    run = nodes.run(
        settings, f"{HEALTH} --expect={baseline.path}", HWLOC_SYNTHETIC=topology(**hardware)
    )
    assert run.code == (0 if suspect is None else 3), run.stderr
    if suspect == "the host":
        assert run.suspects() == {"the host on node0"}
    elif suspect is not None:
        assert [miss["case"].rpartition("/")[2] for miss in run.context["misses"]] == ["gpu:2"]


def test_a_link_that_is_narrow_by_design_needs_a_baseline(nodes):
    narrow = nodes.run("link_width=8", HEALTH)
    assert narrow.code == 3
    assert nodes.run("link_width=8 host=1", f"{HEALTH} --expect={narrow.path}").code == 0


def test_a_job_with_some_of_the_gpus_has_lost_none(nodes, baseline):
    run = nodes.run("gpus=8", f"{HEALTH} --expect={baseline.path}", CUDA_VISIBLE_DEVICES="6,3")
    # The other six were not measured, so the node has not passed either.
    assert (run.code, run.suspects(), run.context["misses"]) == (2, set(), [])
    assert (run.context["visible_gpu_count"], run.context["host_gpu_count"]) == (2, 8)
    assert run.context["gpu_uuid"].startswith("GPU-00000006")


def test_a_job_with_some_of_the_gpus_could_have_any_slot(nodes):
    design = nodes.run("gpus=4 link_width@3=8 host=1", HEALTH)
    line = f"{HEALTH} --expect={design.path}"
    run = nodes.run("gpus=4 link_width@3=8", line, CUDA_VISIBLE_DEVICES="2,3")
    assert (run.code, run.suspects(), run.context["misses"]) == (2, set(), []), run.stderr
    for fault in "link_width@3=4", "link_speed@3=0.65":
        assert nodes.run(f"gpus=4 {fault}", line, CUDA_VISIBLE_DEVICES="2,3").code == 3


def test_a_check_of_one_gpu_can_use_the_nodes_baseline(nodes, baseline):
    line = f"{HEALTH} --device=3 --expect={baseline.path}"
    sound = nodes.run("gpus=8 memory_speed@2=0.82", line)
    assert (sound.code, sound.context["gpu_ordinal"]) == (0, 3), sound.stderr
    assert nodes.run("gpus=8 memory_speed@3=0.82", line).code == 3


@pytest.mark.parametrize(
    ("fault", "message"),
    [("cuda_error=802", "system not yet initialized"), ("context_error=214", "uncorrectable ECC")],
)
def test_a_node_where_cuda_cannot_start_is_named(nodes, fault, message):
    earlier = nodes.run("gpus=2", HEALTH)
    run = nodes.run(f"gpus=2 {fault}", HEALTH, out=earlier.path)
    assert (run.code, run.suspects()) == (3, {"the host on node0"})
    assert ("the GPU that bench started on" in run.stderr) == fault.startswith("context")
    assert message in run.stderr and message in run.context["cuda_error"]
    assert (run.rows, run.context["complete"], run.context["host_gpu_count"]) == ([], True, 2)


@pytest.mark.parametrize(
    ("settings", "variables", "reason"),
    [
        ("cuda_error=802", {}, "CUDA cannot start: system not yet initialized"),
        ("gpus=2", {"CUDA_VISIBLE_DEVICES": ""}, "no NVIDIA GPU is visible"),
        ("gpus=0", {}, "no NVIDIA GPU is visible"),
        ("cuda_error=2", ULIMIT, "no NVIDIA GPU is visible, or CUDA lacks address space"),
        ("cuda_error=802", ULIMIT, "CUDA cannot start: system not yet initialized"),
    ],
)
def test_other_runs_say_why_they_have_no_gpu(nodes, settings, variables, reason):
    run = nodes.run(
        settings, "--suite=quick --benchmark_filter=Transfer|^Latency.*:16384", **variables
    )
    skipped = [row["skip_message"] for row in run.rows if row["family"] == "Transfer"]
    assert skipped and all(message.startswith(reason) for message in skipped)
    assert ("cuda_error" in run.context) == reason.startswith("CUDA cannot start")


def test_each_rank_describes_its_own_gpu_at_the_end(nodes):
    node = "gpus=2 link_width@1=8 ecc_uncorrected_per_copy@1=1"
    run = nodes.job([node] * 2, HEALTH)
    parts = {f"the {part} of GPU 1 on node0" for part in ("memory", "PCIe link")}
    assert (run.code, run.suspects()) == (3, parts), run.stderr
    first, second = run.context["ranks"]
    assert (first["gpu_ordinal"], first["gpu_link_width"], first["gpu_ecc_uncorrected"]) == (
        0,
        16,
        0,
    )
    assert (second["gpu_ordinal"], second["gpu_link_width"], second["threads"]) == (1, 8, 1)
    assert run.context["gpu_link_width"] == 16


@pytest.mark.parametrize(
    ("settings", "slow"),
    [
        ("nvlink_speed@2=0.3", [2]),
        ("nvlink_speed@2=0.1", [2]),
        ("nvlink_speed=0.06", range(4)),
        (BRIDGED, []),
    ],
)
def test_ranks_share_no_nvlink(nodes, settings, slow):
    run = nodes.job([f"gpus=4 {settings}"] * 4, HEALTH)
    parts = {f"the peer links of GPU {gpu} on node0" for gpu in slow}
    assert (run.code, run.suspects()) == (3 if slow else 0, parts), run.stderr


def test_ranks_that_share_a_gpu_see_each_other(nodes):
    run = nodes.job(["gpus=1"] * 2, HEALTH)
    assert {row["other_processes"] for row in run.rows} == {1}


def test_ranks_that_copy_to_each_other_disturb_nobody(nodes, baseline):
    run = nodes.job(["gpus=8"] * 8, f"{HEALTH} --benchmark_repetitions=3 --expect={baseline.path}")
    assert run.code == 0, run.stderr
    assert {row["part"] for row in run.rows} == {"link", "gpu_memory", "peer_link"}
    assert {(row["other_processes"], row["disturbed"]) for row in run.rows} == {(0, 0)}


@pytest.mark.parametrize("rank", [0, 1])
def test_a_rank_where_cuda_cannot_start_is_named(nodes, rank):
    ranks = [f"gpus=2 host={n} cuda_error={802 * (n == rank)}" for n in range(2)]
    run = nodes.job(ranks, HEALTH)
    assert (run.code, run.suspects()) == (3, {f"the host on node{rank}"}), run.stderr
    assert ["cuda_error" in entry for entry in run.context["ranks"]] == [rank == 0, rank == 1]
