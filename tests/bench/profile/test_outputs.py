"""A profile's text and file, and what bench-compare and bench-report make of them."""

import json
import os
import subprocess

import pytest
from profiling import CALLS, DECLARED, TOOLS

LABELS = (
    b"\x1b[2Jclear\n",
    b"<script>x</script>",
    b"=1+1",
    b"bad\xff\xc2",
    b"$\\input{x}",
    b"a" * 900,
)
LABELS += "\u202eevil".encode(), "\u6f22".encode() * 60, rb"bad\xff\xc2", b""


def tool(profiler, name, *words, code=0):
    done = subprocess.run(
        [TOOLS / name, *words], cwd=profiler.folder, capture_output=True, text=True
    )
    assert done.returncode == code, done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def odd_labels(profiler):
    steps = [step for label in LABELS for step in (DECLARED, os.fsdecode(b"kernel:" + label))]
    profiler.run("-o", "p.json", *CALLS, *steps, "region:\x07ring", "kernel:plain")
    return profiler


def test_labels_stay_text_within_100_columns(odd_labels):
    lines = odd_labels.errors.splitlines()
    assert max(len(line) + line.count("\u6f22") for line in lines) <= 100
    assert all(line.isprintable() for line in lines)
    rows = odd_labels.read()["benchmarks"]
    assert len({row["name"] for row in rows}) == len(rows) == len(LABELS) + 2
    assert {r"\x1b[2Jclear\x0a", r"bad\xff\xc2", r"\u202eevil"} < odd_labels.rows().keys()
    assert odd_labels.rows()["plain"]["axes"]["regions"] == r"\x07ring"
    compared = tool(odd_labels, "bench-compare", "p.json", "p.json", "--format=latex")
    assert r"\input" not in compared and r"\$\textbackslash{}input" in compared


@pytest.mark.skipif(not (TOOLS / "bench-report").exists(), reason="this build has no analysis")
def test_the_report_has_the_table_and_the_roofline(odd_labels):
    profile = odd_labels.read()
    for row in profile["benchmarks"]:
        row["run_fraction"] = 0.05
    (odd_labels.folder / "p.json").write_text(json.dumps(profile))
    tool(odd_labels, "bench-report", "p.json", "-o", "page.html", "--plots=out", "--tables=out")
    page = (odd_labels.folder / "page.html").read_text()
    assert "<script>x" not in page and "&lt;script&gt;x" in page and "May save" in page
    assert "its bytes are unknown" in page and str(odd_labels.folder) not in page
    plot = (odd_labels.folder / "out/kernel-roofline.svg").read_text()
    for text in "DRAM, 20.00 GB/s", "FLOP per byte", "Bytes that a call moves", "=1+1":
        assert text in plot


@pytest.mark.skipif(not (TOOLS / "bench-report").exists(), reason="this build has no analysis")
def test_the_report_opens_with_the_sentences_and_the_longest_rows(profiler):
    save_with_times(profiler, "p.json", {f"short{n}": 1e-4 for n in range(30)} | {"long": 9})
    profile = profiler.read()
    profile["context"]["findings"] = [f"Sentence {n}." for n in range(7)]
    (profiler.folder / "p.json").write_text(json.dumps(profile))
    tool(profiler, "bench-report", "p.json", "-o", "page.html")
    opening = (profiler.folder / "page.html").read_text().partition("<details>")[0]
    assert opening.index("Sentence 6.") < opening.index(">long<")
    assert opening.count(">short") == 4


@pytest.mark.skipif(not (TOOLS / "bench-report").exists(), reason="this build has no analysis")
def test_the_report_hides_a_path_that_is_a_label_within_a_region(profiler):
    profiler.run("-o", "p.json", *CALLS, "region:step", "begin:/home/alice/solver", "quit")
    assert "step//home/alice/solver" in profiler.errors
    tool(profiler, "bench-report", "p.json", "-o", "page.html")
    assert "/alice/" not in (profiler.folder / "page.html").read_text()


def test_a_result_does_not_replace_a_profile_or_take_it_for_a_baseline(profiler):
    profiler.run("-o", "p.json", *CALLS, "kernel:a")
    assert "only one of" in tool(profiler, "bench-compare", "p.json", "bench.json", code=2)
    if os.environ["BACKEND"] in ("serial", "openmp"):
        assert "will not replace" in tool(
            profiler, "bench", "Flops", "--benchmark_out=p.json", code=2
        )
        assert "is a profile" in tool(profiler, "bench", "Flops", "--expect=p.json", code=2)


def save_with_times(profiler, name, seconds, spread=0.01):
    """Saves a profile whose kernels took these seconds."""
    profiler.run("-o", name, *CALLS, *(f"kernel:{label}" for label in seconds for _ in range(20)))
    profile, total = profiler.read(name), sum(seconds.values())
    for row in profile["benchmarks"]:
        row["seconds"] = seconds.get(row["axes"].get("label"), total)
        if "calls" in row:
            row |= {"run_fraction": row["seconds"] / total, "call_cv": spread}
    (profiler.folder / name).write_text(json.dumps(profile))


def test_a_stated_noise_decides_for_calls_of_different_sizes(profiler):
    for name, seconds in ("a.json", 1), ("b.json", 1.01), ("c.json", 1.3):
        save_with_times(profiler, name, {"levels": seconds}, spread=2)
    gate = "bench-compare", "--fail-on-regression", "--noise=1%", "a.json"
    tool(profiler, *gate, "b.json")
    assert "regression: c: levels" in tool(profiler, *gate, "c.json", code=3)


def test_two_profiles_are_compared_by_the_change_of_time(profiler):
    save_with_times(profiler, "a.json", {"same": 3, "tuned": 4, "dropped": 1, "tiny": 1e-3})
    save_with_times(profiler, "b.json", {"same": 3, "tuned": 1, "added": 0.5, "tiny": 2e-3})
    lines = [
        line.split() for line in tool(profiler, "bench-compare", "a.json", "b.json").splitlines()
    ]
    verdicts = [(line[0], line[-1]) for line in lines if "20" in line]
    assert verdicts == [
        ("tuned", "faster"),
        ("dropped", "gone"),
        ("added", "new"),
        ("same", "same"),
    ]
    assert ["tuned", "20", "4.000", "s", "1.000", "s", "-3.000", "s", "0.250", "faster"] in lines
    assert "tiny" in tool(profiler, "bench-compare", "a.json", "b.json", "--all")

    gate = "bench-compare", "--fail-on-regression"
    assert "give --noise" in tool(profiler, *gate, "a.json", "b.json", code=2)
    tool(profiler, *gate, "--noise=2%", "a.json", "b.json")
    assert "regression: a: tuned" in tool(profiler, *gate, "b.json", "a.json", code=3)
    profiler.run("-o", "b.json", *CALLS, "kernel:same", "quit")
    assert "did not end well" in tool(profiler, *gate, "--noise=2%", "a.json", "b.json", code=2)
