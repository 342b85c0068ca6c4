from made_up import case, cluster, gather, result

from memstrata.report.findings import findings
from memstrata.report.glance import glance


def table(run):
    return {row[0].text: [cell.text for cell in row[1:]] for row in glance(run)}


def test_the_glance_takes_each_figure_from_the_right_case(load):
    (run,) = load(
        result(
            case("Bandwidth/level:l2/size:1/op:read", 7e12, peak_fraction=0.7),
            case("Bandwidth/level:l2/size:2/op:read", 6e12, peak_fraction=0.6),
            case("Bandwidth/level:l2/size:3/op:read", 11e12, above_peak=1),
            case("Bandwidth/level:l2/size:1/op:write", 9e12),
            case("Latency/level:l2/size:1", 140, figure="latency_ns", latency_cycles=277),
            case("Energy/level:l2/data:random", 46, figure="pj_per_byte"),
            case("Energy/level:l2/data:zeros", 25, figure="pj_per_byte"),
            device_caches=[{"level": 2, "bytes": 50 << 20, "instances": 1}],
            device_memory_bytes=80 << 30,
        )
    ).runs
    assert table(run) == {
        "L2": ["50 MiB", "7000 GB/s", "70.0%", "140.0 ns, 277 cycles", "46.00 pJ/B"],
        "DRAM": ["80 GiB", "", "", "", ""],
    }


def test_memory_types_are_advised_by_size_and_ties_do_not_count(load):
    times = {"zero_copy": [1, 2, 9, 20], "pinned": [3, 3, 4.1, 8], "registered": [3, 3, 4, 9]}
    cases = [
        case(f"MemoryType/type:{kind}/size:{1024 << n}/workload:add", t, figure="overall_seconds")
        for kind, row in times.items()
        for n, t in enumerate(row)
    ]
    (sentence,) = findings(*load(result(*cases)).runs)
    assert "use zero_copy from 1 KiB to 2 KiB, pinned from 4 KiB to 8 KiB:" in sentence


def test_interleaving_is_judged_between_equal_shapes(load):
    cases = [gather("tuned", 10), gather("paired", 9), gather("paired", 99, D=7)]
    cases += [gather("tuned", 1, D=1000), gather("paired", 2, D=1000, throttled=1)]
    (sentence,) = findings(*load(result(*cases)).runs)
    assert "0.900 times (K=64 D=256) to 2.00 times (K=64 D=1000)" in sentence
    assert "throttled" in sentence


def test_the_service_is_judged_against_direct_calls_of_the_same_size(load):
    def service(size, mode, app, manager, rate):
        name = f"size:{size}/mode:{mode}/app_sms:{app}/manager_sms:{manager}/collector_sms:1"
        return case(f"AllocService/{name}", rate, figure="requests_per_second")

    cases = [service(32, "direct", 8, 0, 100), service(32, "warp", 4, 3, 25)]
    cases += [service(32, "warp", 5, 2, 40), service(64, "warp", 5, 2, 999)]
    (sentence,) = findings(*load(result(*cases)).runs)
    assert "0.400 times" in sentence and "mode warp and 5/2/1" in sentence


def test_heaps_are_compared_on_the_same_processor(load):
    def alloc(heap, rate, on=""):
        name = f"Alloc/size:32/threads:8/heap:{heap}/state:warm/heap_size:1048576{on}"
        return case(name, rate, figure="pairs_per_second")

    cases = [alloc("memstrata", 900), alloc("memstrata", 6, "/on:cpu"), alloc("cuda", 100)]
    cases += [alloc("kokkos", 2), alloc("system", 3)]
    text = " ".join(findings(*load(result(*cases, backend="openmp")).runs))
    assert "9.00 times (32 B) the malloc and free pairs of CUDA's malloc" in text
    assert "3.00 times (32 B) the malloc and free pairs of Kokkos' pool on the CPU" in text
    assert "2.00 times (32 B) the malloc and free pairs of the system's malloc on the CPU" in text


def test_outliers_are_named(load):
    assert findings(*load(cluster()).runs) == [
        "Outliers among the 4 ranks: rank 3 on host 4 in 1 case."
    ]


def test_nothing_follows_from_a_case_without_a_rival(load):
    lone = case("MemoryType/type:pinned/size:4/workload:add", 1, figure="overall_seconds")
    assert findings(*load(result(lone, gather("paired", 1))).runs) == []


def test_the_glance_says_what_an_energy_meter_covers(load):
    covers = {"meter_covers_gpu": 1, "meter_covers_cpu": 0, "meter_covers_dram": 1}
    (run,) = load(
        result(case("Energy/level:l2/data:random", 46, figure="pj_per_byte", **covers))
    ).runs
    assert table(run)["L2"][-1].endswith(", of GPU + DRAM")
