"""Predictions for synthetic machines, against what follows from their rates by hand."""

import pytest
import synthetic_models
from pytest import approx
from synthetic_models import BUSY_WATTS, CPU_LEVELS, GIB, GPU_LEVELS, IDLE_WATTS, LAUNCH, MIB


def test_a_stream_takes_its_bytes_at_its_levels_rate(programs):
    small, large = programs.predict("gpu.json Stream op=triad size=4MiB,512MiB")
    assert small["seconds_per_pass"] == approx(12 * MIB / 8e12 + LAUNCH)
    assert (small["l2_traffic_bytes"], small["dram_traffic_bytes"]) == (12 * MIB, 0)
    assert large["seconds_per_pass"] == approx(1.5 * GIB / 2e12 + LAUNCH)
    assert (large["bottleneck"], large["dram_traffic_bytes"]) == ("dram", 1.5 * GIB)


def test_a_cpus_plain_store_fetches_its_line_first(programs):
    plain, tuned = programs.predict("cpu.json Stream op=copy size=1GiB variant=plain,tuned")
    assert (plain["dram_traffic_bytes"], tuned["dram_traffic_bytes"]) == (3 * GIB, 2 * GIB)


@pytest.mark.parametrize(
    "model, levels, granule", [("gpu", GPU_LEVELS, 32), ("cpu", CPU_LEVELS, 64)]
)
def test_a_gather_from_all_of_memory_runs_at_the_random_rate(programs, model, levels, granule):
    streamed = levels["dram"][1]
    scattered = 1 / synthetic_models.random_seconds(levels, GIB)  # This is the largest table.
    rows = programs.predict(f"{model}.json Gather N=2e8 K=1 D=2e8 variant=plain,paired")
    for row, loads in zip(rows, (2, 1), strict=True):
        # An index and an output are 12 bytes.
        assert row["seconds_per_pass"] == approx(
            2e8 * (loads / scattered + 12 / streamed), rel=0.03
        )
        assert row["bottleneck"] == "dram"
    # A line, or two sectors. On a GPU, paired asks for one.
    streams = 12 if model == "gpu" else 20  # a CPU's plain kernel first fetches what it writes
    assert rows[0]["dram_traffic_bytes"] == approx(2e8 * (2 * 64 + streams), rel=0.03)
    assert rows[1]["dram_traffic_bytes"] == approx(2e8 * (granule + 12), rel=0.03)


def test_a_window_is_served_by_the_level_that_holds_it(programs):
    rows = programs.predict("cpu.json Gather N=400000 K=16 D=16,20000,400000 R=1")
    assert [row["bottleneck"] for row in rows] == ["l1", "l2", "l3"]
    # Of 320 kB, L1 holds a tenth. A staged pair is in one line, and the plain kernel's in two.
    (plain,) = programs.predict("cpu.json Gather N=400000 K=16 D=20000 R=1 variant=plain")
    assert plain["l2_traffic_bytes"] == approx(2 * 6.4e6 * 0.9 * 64, rel=0.08)
    streamed = 400000 * (16 * 4 + 4 * 8)
    assert rows[1]["l2_traffic_bytes"] == approx(6.4e6 * 0.9 * 64 + streamed, rel=0.08)


def test_a_gpus_teams_crowd_l1_unless_they_stage_their_windows(programs):
    plain, tuned = programs.predict("gpu.json Gather N=4e6 K=16 D=2048 variant=plain,tuned")
    assert plain["bottleneck"] == "l2"
    assert tuned["l2_traffic_bytes"] < plain["l2_traffic_bytes"] / 3
    assert tuned["seconds_per_pass"] < plain["seconds_per_pass"] / 2


def test_a_window_is_staged_only_if_it_fits_the_machines_scratch(programs):
    # With a team of 512, this window takes 242 KiB.
    selection = "Gather N=4e6 K=16 D=15000 variant=tuned"
    roomy = synthetic_models.caches((250 * 1024, 100), (32 * 2**20, 1))
    programs.save("roomy.json", synthetic_models.gpu(device_caches=roomy))
    [partly], [staged] = (programs.predict(f"{name}.json {selection}") for name in ("gpu", "roomy"))
    assert staged["l2_traffic_bytes"] < partly["l2_traffic_bytes"]
    assert staged["seconds_per_pass"] < partly["seconds_per_pass"]


def test_an_interleaved_copy_halves_the_sectors_from_l2(programs):
    selection = "Gather N=4e6 K=64 D=300000 variant=plain,tuned,paired"
    plain, tuned, paired = programs.predict(f"gpu.json {selection}")
    assert paired["seconds_per_pass"] < tuned["seconds_per_pass"] < 0.7 * plain["seconds_per_pass"]
    # The copy reads and writes 16 bytes for each entity.
    assert tuned["l2_traffic_bytes"] - paired["l2_traffic_bytes"] == approx(2 * 16 * 4e6)


def test_complex_chains_keep_half_as_many_entries_in_flight(programs):
    model = synthetic_models.gpu()
    for row in model["benchmarks"]:
        if "latency_ns" in row:
            row["latency_ns"] = 1e6
    programs.save("slow.json", model)
    single, chains = programs.predict("slow.json Gather matrix=grid.mtx copies=1 R=1 S=4 F=1,2")
    # With two lanes, a row of five entries takes one or two batches. Each takes 1 ms, as do the
    # offsets, the indices and the sum over the lanes.
    assert (single["seconds_per_pass"], chains["seconds_per_pass"]) == approx(
        (4e-3, 5e-3), rel=0.01
    )


def test_atomics_bound_a_scatter_and_tuned_avoids_them(programs):
    selection = "Scatter N=100000 K=8 D=64 R=1 variant=atomic,transposed,tuned"
    atomic, transposed, tuned = programs.predict(f"cpu.json {selection}")
    assert atomic["bottleneck"] == "atomics"
    assert atomic["seconds_per_pass"] == approx(8e5 * 4 / 2e9, rel=0.15)
    assert tuned["seconds_per_pass"] == transposed["seconds_per_pass"]
    assert tuned["seconds_per_pass"] < atomic["seconds_per_pass"] / 2


def test_a_part_of_a_long_scatter_stands_for_all(programs):
    short, long = programs.predict("cpu.json Scatter N=2e7,8e7 K=1 D=64 R=1 variant=transposed")
    assert long["l1_traffic_bytes"] == approx(4 * short["l1_traffic_bytes"])
    assert long["seconds_per_pass"] == approx(4 * short["seconds_per_pass"], rel=0.01)


def test_threads_that_share_their_data_share_its_room_in_the_last_cache(programs):
    programs.save("node.json", synthetic_models.cpu(threads=16))
    # A thread's share of L3 is 3 MiB. The first table is 16 MB for all, the second one for each.
    [shared] = programs.predict("node.json Gather N=1e6 K=8 D=1e6 R=1")
    [apart] = programs.predict("node.json Gather N=4e7 K=1 D=1e6 R=1")
    assert shared["dram_traffic_bytes"] < 0.2 * shared["l2_traffic_bytes"]
    assert apart["dram_traffic_bytes"] > 0.7 * apart["l2_traffic_bytes"]
    assert "from each other" in programs.refusal("node.json Scatter N=1e5 K=4 D=1e5 variant=atomic")


def test_each_thread_has_only_its_share_of_a_case(programs):
    programs.save("node.json", synthetic_models.cpu(threads=16))
    [small] = programs.predict("node.json Gather N=65536 K=8 D=1 R=1")
    assert small["l2_traffic_bytes"] > 0 and small["l3_traffic_bytes"] == 0
    # With 64 threads a share of L3 is less than L2, and the case still fits both.
    programs.save("wide.json", synthetic_models.cpu(threads=64))
    [shared] = programs.predict("wide.json Gather N=1e6 K=8 D=1e6 R=1")
    assert shared["l3_traffic_bytes"] > 0 and shared["dram_traffic_bytes"] == 0


def test_duplicated_outputs_share_no_room(programs):
    programs.save("node.json", synthetic_models.cpu(threads=16))
    [row] = programs.predict("node.json Scatter N=2e6 K=4 D=2e6 R=1 variant=scatter_view")
    assert row["dram_traffic_bytes"] > 0.8 * row["l2_traffic_bytes"]


def test_a_gpu_waits_for_the_thread_with_a_long_row(programs):
    entries = [f"1 {j}\n" for j in range(1, 1001)] + [f"{i} {i}\n" for i in range(2, 100_001)]
    head = f"%%MatrixMarket matrix coordinate pattern general\n100000 100000 {len(entries)}\n"
    (programs.folder / "arrow.mtx").write_text(head + "".join(entries))
    selection = "Gather matrix=arrow.mtx copies=1 R=1 variant=plain,tuned"
    plain, tuned = programs.predict(f"gpu.json {selection}")
    # A dependent load takes a nanosecond here.
    assert plain["seconds_per_pass"] - LAUNCH > 1e-6 > tuned["seconds_per_pass"] - LAUNCH


def test_a_thread_for_each_long_row_crowds_a_gpus_l1(programs):
    def l2_bytes_of_an_entry(length):
        entries = [f"{i + 1} {i + k + 1}\n" for i in range(2000) for k in range(length)]
        head = f"%%MatrixMarket matrix coordinate pattern general\n2000 2100 {len(entries)}\n"
        (programs.folder / "band.mtx").write_text(head + "".join(entries))
        [row] = programs.predict("gpu.json Gather matrix=band.mtx copies=500 R=1 variant=plain")
        return row["l2_traffic_bytes"] / 500 / len(entries)

    # An index takes 4 bytes, and a sector 32.
    assert l2_bytes_of_an_entry(8) < 12
    assert l2_bytes_of_an_entry(32) > 32


@pytest.mark.parametrize("model", ["gpu", "cpu"])
def test_the_files_own_indices_decide(programs, model):
    programs.write_grid("large.mtx", 300)
    selection = "Gather matrix=large.mtx order=file,random layout=csr,sell,tiles"
    rows = programs.predict(f"{model}.json {selection}")
    for in_order, shuffled in zip(rows[:3], rows[3:], strict=True):
        assert shuffled["l2_traffic_bytes"] > 2 * in_order["l2_traffic_bytes"]
        assert shuffled["seconds_per_pass"] > 1.5 * in_order["seconds_per_pass"]


def test_the_host_paces_short_passes(programs):
    [row] = programs.predict("gpu.json Gather matrix=grid.mtx copies=1 R=1000 variant=plain")
    assert row["bottleneck"] == "launch"
    assert row["seconds_per_pass"] == approx(synthetic_models.QUEUED_LAUNCH, rel=0.2)


@pytest.mark.parametrize("model", ["gpu", "cpu"])
def test_spmv_finds_blocks_and_then_reads_fewer_bytes(programs, model):
    nodes = 3000
    pairs = [(i, j) for i in range(nodes) for j in range(max(i - 2, 0), min(i + 3, nodes))]
    entries = [f"{3 * i + r} {3 * j + c}\n" for i, j in pairs for r in (1, 2, 3) for c in (1, 2, 3)]
    head = f"%%MatrixMarket matrix coordinate pattern general\n9000 9000 {len(entries)}\n"
    (programs.folder / "blocks.mtx").write_text(head + "".join(entries))
    blocks, tiles = programs.predict(f"{model}.json SpMV matrix=blocks.mtx layout=auto,tiles")
    assert (blocks["block_size"], tiles["block_size"]) == (3, 1)
    # A value takes 8 bytes, and an entry has a 15th of x and of y. A block has 5 bytes of indices.
    each = blocks["dram_traffic_bytes"] / blocks["axes"]["copies"] / len(entries)
    assert each == approx(8 + 16 / 15 + 5 / 9, rel=0.07)
    assert blocks["seconds_per_pass"] < tiles["seconds_per_pass"]


def test_additions_to_one_column_take_turns(programs):
    entries = [f"{i} {j}\n" for i in range(2, 50_002) for j in (1, i)]
    head = f"%%MatrixMarket matrix coordinate pattern general\n50001 50001 {len(entries)}\n"
    (programs.folder / "hub.mtx").write_text(head + "".join(entries))
    model = synthetic_models.gpu()
    for row in model["benchmarks"]:
        if row["name"] == "Random/op:atomic_double/size:4096":
            row["items_per_second"] = 32e8  # Each of its 32 lines takes an addition in 10 ns.
    programs.save("hub.json", model)
    [row] = programs.predict("hub.json Scatter matrix=hub.mtx copies=1 variant=atomic")
    assert (row["bottleneck"], row["seconds_per_pass"]) == ("atomics", approx(5e-4, rel=0.05))


def test_rcm_needs_no_backend(programs):
    assert programs.predict("gpu.json Gather matrix=grid.mtx order=rcm")[0]["predicted"] == 1


def test_joules_are_the_idle_devices_and_each_busy_parts(programs):
    [row] = programs.predict("gpu.json Stream op=read size=512MiB")
    busy = 512 * MIB * (1 / 2e12 + 1 / 3e13) + 64 * MIB / 1e15
    joules = IDLE_WATTS * row["seconds_per_pass"] + (BUSY_WATTS - IDLE_WATTS) * busy
    assert row["joules"] == approx(joules)
    programs.save("capped.json", synthetic_models.gpu(gpu_power_limit_watts=200))
    assert programs.predict("capped.json Stream op=read size=512MiB")[0]["watts"] == approx(200)


def gpu_without_watts(family):
    model = synthetic_models.gpu()
    for row in model["benchmarks"]:
        if row["name"].startswith(family):
            del row["watts"]
    return model


def test_an_unknown_power_gives_no_joules(programs):
    programs.save("partly.json", gpu_without_watts("Flops"))
    copy, triad = programs.predict("partly.json Stream op=copy,triad")
    assert "joules" in copy and "joules" not in triad
    assert "joules" not in programs.predict("cpu.json Stream op=copy")[0]


def test_a_level_that_random_did_not_meter_draws_its_streams_power(programs):
    programs.save("partly.json", gpu_without_watts("Random"))
    [whole], [partly] = (
        programs.predict(f"{name}.json Gather N=1e5 K=8 D=1e5 R=1") for name in ("gpu", "partly")
    )
    assert partly["joules"] == whole["joules"]
