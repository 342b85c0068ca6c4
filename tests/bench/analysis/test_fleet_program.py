import csv
import gzip
import io
import json
import os
import shutil
import subprocess

import pytest
from fleets import H2D, day, documents, host, slow, write
from made_up import H100, RELEASED, failed

ODD_HOSTS = ['=a"b\\c', "<img src=x onerror=document.title='ran'>", "node[1-9],x y\n$(z)", "ALL"]


@pytest.fixture
def results(tmp_path):
    faults = slow(3, "memory", 0.9, since=2), slow(7, "link", 0.5, gpu=1)
    return write(tmp_path / "results", documents(12, *faults, gpus=2, weeks=5, noise=0.002))


@pytest.fixture
def odd(tmp_path):
    found = documents(20, *(slow(node, "link", 0.5) for node in range(5)))
    for one, name in zip(found, ODD_HOSTS, strict=False):
        one["context"]["host_name"] = name
    return write(tmp_path / "odd", found)


def test_the_worst_comes_first_in_every_format(fleet, results):
    lines = fleet(results, code=3).stdout.splitlines()
    assert lines[0] == f"2 suspects among 12 hosts, from 60 files up to {day(4)}."
    assert lines[4].split()[:4] == [host(7), "GPU-7-1", "the", "link"] and " GB/s " in lines[4]
    assert "GPU memory" in lines[5] and f"a step on {day(2)}" in lines[5]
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
    (results / "old/week/0.json.gz").write_bytes(gzip.compress((results / "0.json").read_bytes()))
    (results / "0.json").unlink()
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
        assert "name another" in fleet(results, "-o", target, code=2).stderr
        assert target.read_bytes() == before


@pytest.mark.parametrize("released", [RELEASED, H100])
def test_released_files_are_judged(fleet, tmp_path, released):
    copies = [json.loads(released.read_text()) for _ in range(5)]
    for node, one in enumerate(copies):
        one["context"]["host_name"] = f"{host(node)}.example.org"
    for row in copies[2]["benchmarks"]:
        if row["figure"] == "bytes_per_second" and row["figure"] in row:
            row["bytes_per_second"] *= 0.8
    folder = write(tmp_path / "old", copies)
    assert fleet(folder, "--format=hosts", "--short-hosts", code=3).stdout == "node002\n"


def test_one_saved_result_is_judged_against_a_baseline(fleet, save):
    (good,) = documents(1, noise=0)
    baseline = f"--expect={save('baseline.json', good)}"
    today = save("today.json", documents(1, slow(0, H2D, 0.8, gpu=3), gpus=4, noise=0)[0])
    assert "36.00 GB/s  45.00 GB/s  -20.0%" in fleet(today, baseline, code=3).stdout
    fleet(today, baseline, "--tolerance=h2d=25%", "--tolerance", "2%")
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


def test_the_page_opens_offline_with_every_host_and_history(fleet, browse, results, odd, tmp_path):
    (results / "cut.json").write_text("{")
    done = fleet(results, odd, "-o", "page.html", "--format=hosts", code=3)
    assert "node007" in done.stdout
    found = browse(tmp_path / "page.html")
    assert found["title"] == "memstrata fleet" and found["widths"] == [] and found["overflow"] <= 0
    assert all(link.startswith(("data:", "#")) for link in found["links"])
    for words in ODD_HOSTS[1], "node019", "cut.json is truncated", f"a step on {day(2)}":
        assert words in found["text"]
    assert all(width > 200 and shapes > 0 for _, width, shapes in found["drawings"])
    histories = [shapes for label, _, shapes in found["drawings"] if "history" in label]
    assert sorted(histories) == [1] * 5 + [5] * 3
    assert len(found["drawings"]) == 8 + 2 * 9


def test_odd_values_in_one_file_stop_nothing(fleet, results, save):
    (odd,) = documents(1, gpus=2)
    odd["context"] |= {"driver_version": ["\ud800"], "date": "2026-02-03"}
    odd["benchmarks"][0]["rank_values"] = [1e308, 5e-324]
    save("results/odd.json", odd)
    baseline = save("baseline.json", documents(1, gpus=2)[0])
    done = fleet(results, "--expect", baseline, "-o", "page.html", "--format=json", code=3)
    assert host(7) in done.stdout
