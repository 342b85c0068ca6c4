import csv
import tempfile
import threading
import time
from pathlib import Path

import pytest


@pytest.fixture
def meter(on_gpu):
    """Options that give the device a meter: on a CPU, synthetic counters that keep rising."""
    if on_gpu:
        yield "--energy-window=0.8"
        return
    # In memory, since a busy disk could hold the counter still for a whole window.
    folder = tempfile.TemporaryDirectory(dir="/dev/shm")
    zone = Path(folder.name, "intel-rapl:0")
    zone.mkdir()
    (zone / "name").write_text("package-0\n")
    (zone / "max_energy_range_uj").write_text("20000000\n")
    (zone / "energy_uj").write_text("0\n")
    stop = threading.Event()

    def count():
        start = time.monotonic()
        while not stop.wait(0.002):
            (zone / "next").write_text(f"{int((time.monotonic() - start) * 50e6) % 20_000_000}\n")
            (zone / "next").replace(zone / "energy_uj")

    thread = threading.Thread(target=count)
    thread.start()
    yield f"--energy-powercap={zone.parent} --energy-window=0.6 --energy-tolerance=100%"
    stop.set()
    thread.join()
    folder.cleanup()


@pytest.mark.usefixtures("huge_pages")
def test_every_level_and_operation(bench):
    rows = bench.rows("Bandwidth op=read,write,copy")
    assert all(row.get("verified") == 1 or row["skipped"] for row in rows)
    assert sum("verified" in row for row in rows) >= 9


def test_awkward_sizes_and_blocks(bench, on_gpu):
    bench.verified("Bandwidth size=1KiB,3KiB")
    blocks = "block=33,auto" if on_gpu else ""
    bench.verified(f"Bandwidth size=257KiB,5MB,41MB op=read,write,copy {blocks}")


def test_a_level_that_the_device_lacks_is_refused(bench, context, on_gpu):
    if on_gpu and context["device_caches"][-1]["level"] == 3:
        pytest.skip("this GPU has every level")
    level = "l3" if on_gpu else "shared"
    assert "its levels are" in bench(f"Bandwidth level={level}", code=2).stderr


def test_latency_has_cycles_only_with_a_counter(bench, context):
    for row in bench.verified("Latency Latency size=1KiB,3MB"):
        assert row["latency_ns"] * row["items_per_second"] == pytest.approx(1e9)
        assert ("latency_cycles" in row) == (context["backend"] == "cuda")


def test_flops(bench):
    assert len(bench.verified("Flops")) == 2


def test_without_a_meter_a_suite_skips_and_a_request_is_refused(bench, on_gpu, tmp_path):
    if on_gpu:
        pytest.skip("the GPU has a meter")
    none = f"--energy-powercap={tmp_path}"
    rows = bench.rows(f"--suite=full --benchmark_filter=Energy|Flops {none}")
    assert "no energy meter" in rows[-1]["skip_message"]
    for line in ("Energy", "Energy l1", "Flops --energy"):
        assert "no energy meter" in bench(f"{line} {none}", code=2).stderr


def test_a_trace_is_enough_to_redo_the_sum(bench, meter, tmp_path):
    (row,) = bench.verified(f"Energy l1 zeros {meter} --energy-trace={tmp_path}/new")
    assert row["idle_watts"] > 0
    assert len(list((tmp_path / "new").iterdir())) == 4
    (path,) = (tmp_path / "new").glob("*all_loads.csv")
    lines = [line for line in csv.DictReader(path.open()) if line["in_window"] == "1"]

    def change(column):
        return float(lines[-1][column]) - float(lines[0][column])

    assert change("joules") / change("seconds") == pytest.approx(row["watts"], rel=1e-3)
    threads, loads, width, total = (
        float(lines[0][name])
        for name in ("kernel_threads", "loads_per_thread", "bytes_per_load", "bytes_per_pass")
    )
    assert threads * loads * width == pytest.approx(total)


def test_any_case_can_have_its_energy(bench, meter):
    (row,) = bench.verified(f"Gather N=1e5 K=8 R=3 --energy {meter}")
    assert row["joules"] == pytest.approx(row["joules_per_item"] * 2 * 1e5 * 8 * 3)
    assert row["watts"] > 0


def test_an_energy_figure_says_what_its_meter_covers(bench, meter, on_gpu):
    line = f"Flops S=1 --energy {meter}"
    document = bench.document(line)
    (row,) = document["benchmarks"]
    covers = document["context"]["energy_meter"]
    assert row["meter_covers_gpu"] == row["meter_covers_dram"] == on_gpu
    assert on_gpu or covers == "the CPU packages, without DRAM"
    assert f"The meter covers {covers}." in bench(f"{line} --benchmark_min_time=1x").stdout


def test_a_trace_names_its_run_and_replaces_only_a_trace(bench, meter, tmp_path):
    line = f"Stream copy 64KiB --energy {meter} --energy-trace={tmp_path}"
    trace = tmp_path / "Stream_op_copy_size_65536_S_2_variant_tuned_case.csv"
    trace.write_text("my,own,table\n")
    assert "not an energy trace" in bench(line, code=2).stderr
    trace.write_text("seconds,joules,watts\n")
    run_id = bench.document(line)["context"]["memstrata_run_id"]
    assert {row["run_id"] for row in csv.DictReader(trace.open())} == {run_id}
    assert list(tmp_path.iterdir()) == [trace]


def test_an_unwritable_trace_folder_is_refused(bench, meter):
    line = f"Flops --energy {meter} --energy-trace=/dev/null/traces"
    assert "cannot write" in bench(line, code=2).stderr


def test_a_trace_that_cannot_be_written_keeps_the_figure(bench, meter, tmp_path):
    (tmp_path / "Stream_op_copy_size_65536_S_2_variant_tuned_case.csv").mkdir()
    line = f"Stream copy 64KiB --energy {meter} --energy-trace={tmp_path}"
    (row,) = bench.rows(line, code=2)
    assert row["verified"] == 1 and row["watts"] > 0


def test_random_accesses_verify_on_the_pages_that_their_name_says(bench, on_gpu):
    if on_gpu:
        assert len(bench.verified("Random size=5MiB")) == 4
        return
    rows = bench.rows("Random size=5MiB")
    assert [row["name"] for row in rows[:2]] == [
        f"Random/op:load/size:4194304/pages:{size}" for size in ("huge", "small")
    ]
    for huge, small in zip(rows[::2], rows[1::2], strict=True):
        assert small["verified"] == 1 and small.get("huge_page_fraction", 0) == 0
        assert huge.get("huge_page_fraction", 1) >= 0.9
        assert huge.get("verified") == 1 or "huge pages" in huge["skip_message"]
