"""How a whole suite ends, and where the default run saves its results."""

import json
import re
import signal
import subprocess


def test_a_suite_ends_with_one_screen_of_narrow_lines(bench, huge_pages, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = bench("--suite=quick --benchmark_dry_run --benchmark_out=a.json").stdout
    assert [line for line in text.splitlines() if len(line) > 100] == []
    ending = text[text.index(" verified, ") :]
    assert len(ending.splitlines()) <= 30
    assert all(words in ending for words in ("Summary of", "Saved to a.json. Next:"))
    # Each working set has its bandwidth and its latency.
    assert re.search(r"\n +16 KiB +[0-9.]+ +[0-9.]+.*\n +4 MiB +[0-9.]+ +[0-9.]+", ending)
    rows = json.loads((tmp_path / "a.json").read_text())["benchmarks"]
    omitted = [row for row in rows if row.get("skip_cause") == "unsupported"]
    assert (f"Not applicable to this machine: {len(omitted)} case" in ending) == bool(omitted)
    assert not any(f"skipped: {row['skip_message']}" in text for row in omitted)
    assert [path.name for path in tmp_path.iterdir()] == ["a.json"]


def start_and_interrupt(bench, line, folder):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(bench.command(line), cwd=folder, text=True, **pipes) as process:
        assert process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        return process.communicate(timeout=120)[1]


def test_the_default_run_replaces_no_file(bench, tmp_path):
    (tmp_path / "memstrata-1.json").write_text("mine")
    (tmp_path / "memstrata-2.json").symlink_to("absent")
    start_and_interrupt(bench, "", tmp_path)
    assert (tmp_path / "memstrata-1.json").read_text() == "mine"
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == [f"memstrata-{number}.json" for number in (1, 2, 3)]


def test_the_default_run_goes_on_where_it_cannot_write(bench):
    said = start_and_interrupt(bench, "", "/proc")
    assert "warning: cannot write memstrata-1.json" in said
