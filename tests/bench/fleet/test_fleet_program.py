"""The command line of bench-fleet: its inputs, formats and outputs."""

import csv
import gzip
import io
import json
import lzma
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from browser import browse
from fleets import H2D, day, documents, host, run_fleet, slow, write
from made_up import case, failed

RELEASED = Path(__file__).parents[1] / "judge" / "data"
SHIPPED = Path(__file__).parents[3] / "examples" / "fleet"
ODD_HOSTS = ['=a"b\\c', "<img src=x onerror=document.title='ran'>", "node[1-9],x y\n$(z)", "ALL"]
draws = pytest.mark.skipif(os.environ["DRAWS"] != "1", reason="this build has no analysis")


@pytest.fixture
def fleet(tmp_path):
    return partial(run_fleet, tmp_path)


@pytest.fixture
def save(tmp_path):
    def saved(name, document):
        (tmp_path / name).write_text(json.dumps(document))
        return tmp_path / name

    return saved


@pytest.fixture
def results(tmp_path):
    faults = slow(3, "memory", 0.9, since=2), slow(7, "link", 0.5, gpu=1)
    return write(tmp_path / "results", documents(12, *faults, gpus=2, weeks=5, noise=0.002))


@pytest.fixture
def odd(tmp_path):
    found = documents(20, *(slow(node, "link", 0.5) for node in range(5)))
    for run, name in zip(found, ODD_HOSTS, strict=False):
        run["context"]["host_name"] = name
    return write(tmp_path / "odd", found)


def test_the_worst_comes_first_in_every_format(fleet, results):
    lines = fleet(results, code=3).stdout.splitlines()
    assert lines[0] == f"2 suspects among 12 hosts, from 60 files up to {day(4)}."
    assert lines[4].split()[:4] == [host(7), "GPU-7-1", "the", "PCIe"] and " GB/s " in lines[4]
    assert "GPU memory" in lines[6] and f"a step on {day(2)}" in lines[7]
    assert fleet(results, "--format=hosts", code=3).stdout == "node007,node003\n"
    worst = json.loads(fleet(results, "--format=json", code=3).stdout)["suspects"][0]
    row = next(csv.DictReader(io.StringIO(fleet(results, "--format=csv", code=3).stdout)))
    assert (worst["host"], worst["part"], row["host"], row["unit"]) == (
        host(7),
        "link",
        host(7),
        "GB/s",
    )
    assert worst["findings"][0]["value"] == float(row["value"]) == pytest.approx(23, abs=1)


@pytest.mark.parametrize(("nodes", "listed"), [(40, 5), (100, 10)])
def test_the_list_holds_every_hard_fault_and_a_share_of_the_slow(fleet, tmp_path, nodes, listed):
    faults = [slow(node, "link", 0.5 + 0.02 * node) for node in range(12)]
    found = documents(nodes, *faults, noise=0.001)
    for run in found[20:35]:
        run["benchmarks"] += failed("Flops")
    done = fleet(write(tmp_path / "many", found), "--format=hosts", code=3)
    assert done.stdout == ",".join(map(host, [*range(20, 35), *range(listed)])) + "\n"
    spared = ",".join(map(host, range(listed, 12)))
    assert f"leaves out {12 - listed} suspects: {spared}\n" in done.stderr


def test_a_sound_fleet_passes_and_one_that_cannot_be_judged_does_not(fleet, tmp_path):
    assert fleet(write(tmp_path / "a", documents(10)), "--format=hosts").stdout == ""
    assert "could judge no host" in fleet(write(tmp_path / "b", documents(2)), code=2).stderr
    (tmp_path / "c").mkdir()
    assert "found no result" in fleet("c", code=2).stderr
    assert "no such file or folder" in fleet("a", "typo", code=2).stderr


def test_damaged_files_are_named_and_hide_nothing(fleet, results):
    good = (results / "0.json").read_text()
    undated = json.loads(good)
    del undated["context"]["date"]
    damaged = {
        "cut.json": good[:200],
        "empty.json": "",
        "other.json": "[1]",
        "deep.json": "[" * 100_000,
        "undated.json": json.dumps(undated),
        "future.json": good.replace('"memstrata_format": 1', '"memstrata_format": 2'),
        "typed.json": good.replace('"rank_values": [', '"rank_values": ["x", '),
        "early.json": good.replace(day(0), "2096-01-05"),
        "bad.json.gz": "\x1f",
    }
    for name, text in damaged.items():
        (results / name).write_text(text)
    os.mkfifo(results / "pipe.json")
    (results / "dangling.json").symlink_to("nowhere")
    (results / "loop").symlink_to(".")
    done = fleet(results, "--format=hosts", code=3)
    assert done.stdout == "node007,node003\n"
    named = [*damaged, "pipe.json", "dangling.json"]
    assert all(name in done.stderr for name in named) and done.stderr.count("left out") == len(
        named
    )


def test_files_are_found_however_they_are_kept(fleet, results):
    expected = fleet(results, code=3).stdout
    (results / "old/week").mkdir(parents=True)
    (results / "0.json").rename(results / "old/week/0.json")
    if os.environ["UNPACKS"] == "1":
        for name, module in ("5.json.gz", gzip), ("4.json.xz", lzma):
            plain = (results / name).with_suffix("")
            (results / name).write_bytes(module.compress(plain.read_bytes()))
            plain.unlink()
    (results / "1.json").rename(results / "1.JSON")
    (results / "2.json").write_text((results / "2.json").read_text(), encoding="utf-8-sig")
    (results / "job.log").write_text("no result")
    for _ in range(2):
        fleet(results, "-o", results / "fleet.json", code=3)
    done = fleet(results, results / "old", results / "3.json", code=3)
    assert (done.stdout, done.stderr) == (expected, "")


def test_no_result_is_replaced(fleet, results, tmp_path):
    shutil.copy(results / "0.json", tmp_path / "other.json")
    (results / "cut.json").write_text("{")
    for target in results / "0.json", results / "cut.json", tmp_path / "other.json":
        before = target.read_bytes()
        assert "replace" in fleet(results, "-o", target, code=2).stderr
        assert target.read_bytes() == before


@pytest.mark.parametrize("released", ["48cb02b", "ee11f49", "h100"])
def test_released_files_are_judged(fleet, tmp_path, released):
    copies = [json.loads((RELEASED / f"released-{released}.json").read_text()) for _ in range(5)]
    for node, run in enumerate(copies):
        run["context"]["host_name"] = f"{host(node)}.example.org"
    for row in copies[2]["benchmarks"]:
        if row["figure"] == "bytes_per_second" and row["figure"] in row:
            row["bytes_per_second"] *= 0.8
    folder = write(tmp_path / "old", copies)
    assert fleet(folder, "--format=hosts", "--short-hosts", code=3).stdout == "node002\n"


def test_one_saved_result_is_judged_against_a_baseline(fleet, save):
    (good,) = documents(1, noise=0)
    baseline = f"--expect={save('baseline.json', good)}"
    today = save("today.json", documents(1, slow(0, H2D, 0.75, gpu=3), gpus=4, noise=0)[0])
    assert "33.75 GB/s  45.00 GB/s  -25.0%" in fleet(today, baseline, code=3).stdout
    fleet(today, baseline, "--tolerance=h2d=35%", "--tolerance", "2%")
    for change, cause in [
        ({"benchmarks": failed("A")}, "a case failed"),
        ({"context": good["context"] | {"complete": False}}, "cut short"),
        ({"context": good["context"] | {"device_name": "Abacus"}}, "is of Abacus"),
    ]:
        assert cause in fleet(today, "--expect", save("bad.json", good | change), code=2).stderr


def test_a_name_that_a_command_could_misread_is_not_listed(fleet, odd):
    done = fleet(odd, "--format=hosts", code=3)
    assert (done.stdout, done.stderr.count("is not listed")) == ("node004\n", 4)
    rows = csv.DictReader(io.StringIO(fleet(odd, "--format=csv", code=3).stdout))
    assert "'" + ODD_HOSTS[0] in {row["host"] for row in rows}


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not on PATH")
def test_promtool_accepts_the_metrics(fleet, odd, tmp_path):
    fleet(odd, "-o", "fleet.prom", code=3)
    text = (tmp_path / "fleet.prom").read_text()
    done = subprocess.run(
        ["promtool", "check", "metrics"], input=text, text=True, capture_output=True
    )
    assert (done.returncode, done.stderr.strip()) == (0, "")
    assert 'memstrata_fleet_suspect{host="=a\\"b\\\\c"} 1\n' in text
    assert 'memstrata_fleet_suspect{host="node005"} 0\n' in text


def test_odd_values_in_one_file_stop_nothing(fleet, results, save):
    (odd,) = documents(1, gpus=2)
    odd["context"] |= {"driver_version": ["\u202e", {}], "date": "2026-02-03"}
    odd["benchmarks"][0]["rank_values"] = [1e308, 5e-324]
    save("results/odd.json", odd)
    baseline = save("baseline.json", documents(1, gpus=2)[0])
    done = fleet(results, "--expect", baseline, "--format=json", code=3)
    assert host(7) in done.stdout and "odd.json" not in done.stderr


def test_a_file_that_was_not_read_withholds_the_pass(fleet, tmp_path):
    folder = write(tmp_path / "sound", documents(10))
    assert fleet(folder).stdout.startswith("No suspect among 10 hosts")
    (folder / "3.json").write_text("{")
    done = fleet(folder, code=2)
    assert done.stdout.startswith("Cannot tell") and "1 file left out" in done.stderr
    assert fleet(folder, "--format=hosts", code=2).stdout == ""


@pytest.mark.parametrize("closed", [[2], [0, 2]])
def test_no_warning_reaches_the_list_of_hosts(fleet, results, tmp_path, closed):
    (results / "cut.json").write_text("{")
    close = {"preexec_fn": lambda: list(map(os.close, closed))}
    assert fleet(results, "--format=hosts", code=3, **close).stdout == "node007,node003\n"
    fleet(results, "--format=hosts", "-o", "drain", code=3, **close)
    assert (tmp_path / "drain").read_text() == "node007,node003\n"


def test_a_list_that_could_not_be_printed_is_an_error(fleet, results):
    done = fleet(results, "--format=hosts", code=2, preexec_fn=lambda: os.close(1))
    assert "cannot write to standard output" in done.stderr


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--tolerance=0.5", "0.5%"),
        ("--tolerance=Transfer=0.2", "20%"),
        ("--silent-after=nan", "--silent-after"),
        ("--format=xml", "'xml' is not"),
        ("--expect=", "has no value"),
        ("--expect=absent.json", "absent.json"),
        ("-o", "has no value"),
        ("-oout.json.gz", "would not be compressed"),
        ("--drain", "'--drain' is no option"),
        ("", "a path is empty"),
    ],
)
def test_bad_usage_is_named(fleet, results, argument, cause):
    done = fleet(results, argument, code=2)
    assert cause in done.stderr and done.stdout == ""


def test_help_needs_no_path(fleet):
    assert "--silent-after=DAYS" in fleet("--help").stdout
    assert "--help" in fleet(code=2).stderr


@pytest.mark.parametrize(
    ("name", "format"),
    [("a.JSON", "json"), ("a.Csv", "csv"), ("a.prom", "prometheus"), ("a.txt", "text")],
)
def test_the_ending_chooses_the_format_unless_one_is_given(fleet, results, tmp_path, name, format):
    assert fleet(results, "-o", name, code=3).stdout == ""
    assert (tmp_path / name).read_text() == fleet(results, "--format", format, code=3).stdout
    for _ in range(2):
        fleet(f"-o={name}", "--format=HOSTS", results, code=3)
        assert (tmp_path / name).read_text() == "node007,node003\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("mesh.mtx", "%%MatrixMarket matrix coordinate pattern general\n1 1 1\n1 1\n"),
        ("result.csv", "name,iterations,real_time,cpu_time\n"),
        ("settings.json", '{"a": 1}'),
        ("other.prom", "# HELP node_load1 The load.\n"),
        ("nodes.txt", "node001\n"),
    ],
)
def test_no_file_of_another_kind_is_replaced(fleet, results, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert (
        "is not an output of bench-fleet"
        in fleet(results, "-o", name, "--format=text", code=2).stderr
    )
    assert (tmp_path / name).read_text() == text


def test_a_list_of_hosts_replaces_only_its_own_kind(fleet, results, tmp_path):
    def write_list(*options, code=3):
        return fleet(results, "--format=hosts", "-o", "drain", *options, code=code).stderr

    for text in "hello\n", "login1,login2\n", "node001\nnode002\n", "node001":
        (tmp_path / "drain").write_text(text)
        assert "will not replace drain" in write_list(code=2)
        assert (tmp_path / "drain").read_text() == text
    # A person or an earlier release could have written this.
    (tmp_path / "drain").write_text("node001,node002\n")
    assert "it is now drain.earlier" in write_list()
    assert write_list("--tolerance=20%") == ""
    lists = {path.name: path.read_text() for path in tmp_path.glob("drain*")}
    assert lists == {"drain": "node007\n", "drain.earlier": "node001,node002\n"}


def test_the_order_of_the_arguments_and_the_number_of_cores_change_nothing(fleet, results):
    expected = fleet(results, "--format=json", code=3).stdout
    files = sorted(results.iterdir(), reverse=True)
    assert fleet(*files, "--format=json", code=3).stdout == expected
    single_core = partial(os.sched_setaffinity, 0, [min(os.sched_getaffinity(0))])
    assert fleet(results, "--format=json", code=3, preexec_fn=single_core).stdout == expected


@pytest.mark.parametrize(
    ("date", "seconds"),
    [
        ("2026-01-05T03:00:00Z", 1767582000),
        ("2026-01-04T21:30:00-05:30", 1767582000),
        ("2026-01-05 03:00:00.25", 1767582000),
        ("2026-01-05", 1767571200),
        ("2026-02-30T03:00:00Z", None),
        ("05/01/2026", None),
    ],
)
def test_dates_are_read_with_their_zone(fleet, save, date, seconds):
    (run,) = documents(1)
    run["context"]["date"] = date
    done = fleet(save("run.json", run), "--format=prometheus", code=2)
    if seconds:
        assert f'last_report_timestamp_seconds{{host="node000"}} {seconds}\n' in done.stdout
        assert 'memstrata_fleet_undecided{host="node000"} 1\n' in done.stdout
    else:
        assert "run.json: its 'date' is missing or not in ISO 8601" in done.stderr


def test_only_a_page_needs_python(fleet, results, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_FLEET", shutil.copy(os.environ["BENCH_FLEET"], tmp_path))
    monkeypatch.setenv("PATH", "")
    assert fleet(results, "--format=hosts", code=3).stdout == "node007,node003\n"
    assert "MEMSTRATA_ANALYSIS" in fleet(results, "-o", "page.html", code=2).stderr


def test_the_shipped_fleet_shows_its_planted_faults_as_the_manual_says(fleet, tmp_path):
    assert fleet(SHIPPED, "--format=hosts", code=3).stdout == "synthetic07,synthetic11\n"
    suspects = fleet(SHIPPED, code=3).stdout.partition("\nGroups")[0]
    assert suspects in (SHIPPED.parents[1] / "docs" / "nodes.md").read_text()
    subprocess.run([sys.executable, SHIPPED / "make_fleet.py", tmp_path], check=True)
    for shipped in SHIPPED.glob("*.json"):
        assert shipped.read_text() == (tmp_path / shipped.name).read_text()


def test_the_text_fits_a_terminal_with_long_names(fleet, tmp_path):
    runs = json.dumps(documents(8, slow(3, "link", 0.5, since=3), weeks=5))
    runs = runs.replace(H2D, H2D + "/a_long_axis:123456789" * 6).replace("node0", "n" * 40)
    text = fleet(write(tmp_path / "long", json.loads(runs)), code=3).stdout
    assert "n" * 40 + "03" in text and max(map(len, text.splitlines())) <= 100


@draws
def test_the_page_opens_offline_with_every_host_and_history(fleet, results, odd, tmp_path):
    (results / "cut.json").write_text("{")
    done = fleet(results, odd, "-o", "page.html", "--format=hosts", code=3)
    assert "node007" in done.stdout
    found = browse(tmp_path / "page.html")
    assert found["title"] == "memstrata fleet" and found["widths"] == [] and found["overflow"] <= 0
    assert all(link.startswith(("data:", "#")) for link in found["links"])
    assert found["clipped"] == []
    for words in ODD_HOSTS[1], "node019", "cut.json", "is truncated", f"a step on {day(2)}":
        assert words in found["text"]
    assert all(width > 200 and shapes > 0 for _, width, shapes in found["drawings"])
    histories = [shapes for label, _, shapes in found["drawings"] if "history" in label]
    assert sorted(histories) == [1] * 5 + [5] * 3
    assert len(found["drawings"]) == 8 + 2 * 9


@draws
def test_a_page_shows_what_is_undecided_and_replaces_only_a_page(fleet, save, tmp_path):
    baseline, today = documents(2, gpus=2)
    baseline["benchmarks"] += case("Flops", 85e9, 92e9, 100e9, 108e9, 115e9)
    today["benchmarks"] += case("Flops", 77e9)
    today["benchmarks"][0]["rank_values"] = [1e308, 5e-324]
    arguments = save("today.json", today), "--expect", save("base.json", baseline), "-o", "a.HTM"
    for _ in range(2):
        fleet(*arguments, code=3)
    page = (tmp_path / "a.HTM").read_text(encoding="utf-8")
    assert "Cannot tell against the baseline" in page and "-23.0%" in page
    broken = os.environ | {"MEMSTRATA_PYTHON": "false"}
    assert "cannot draw the page" in fleet(*arguments, code=2, env=broken).stderr
    assert (tmp_path / "a.HTM").read_text(encoding="utf-8") == page
    (tmp_path / "a.HTM").write_text("<!DOCTYPE html><title>memstrata report</title>")
    assert "will not replace" in fleet(*arguments, code=2).stderr
