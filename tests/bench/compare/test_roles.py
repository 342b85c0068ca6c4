"""Two machines: which cases get a ratio, and which must not."""

import csv
import io
import re

import pytest
from made_up import CPU, GPU, case, failed, in_dram, result, skipped


def shape(N, D=256, K=64, R=1, variant="tuned"):
    return f"Gather/S:2/N:{N}/K:{K}/D:{D}/R:{R}/U:1/F:1/variant:{variant}"


def pattern(indices, count):
    return f"Pattern/kernel:gather/pattern:{indices}/count:{count}/nruns:1"


def triad(size, *values, **fields):
    return in_dram(f"Stream/op:triad/size:{size}", *values, **fields)


def table(size, pages="", value=1):
    name = f"Random/op:load/size:{size}" + (pages and f"/pages:{pages}")
    return case(name, value, figure="items_per_second")


def scatter(N, layout, variant="tuned"):
    return in_dram(f"Scatter/S:2/N:{N}/K:16/D:256/R:1/variant:{variant}/layout:{layout}", 1)


ALIKE = {
    "random words": (table(2**33), table(2**30, "huge")),
    "one table, in a cache": (table(2**20), table(2**20, "huge")),
    "a stream": (triad(2**31, 1), triad(2**28, 1)),
    "DRAM": [in_dram(f"Bandwidth/level:dram/size:{n}/op:read", 1) for n in (2**32, 2**29)],
    "a load from DRAM": [
        case(f"Latency/level:dram/size:{n}", 1, figure="latency_ns") for n in (2**29, 2**28)
    ],
    "a window": (in_dram(shape(10**7, R=10), 1), in_dram(shape(10**6), 1)),
    "all of memory": [in_dram(shape(n, D=n), 1) for n in (10**8, 10**7)],
    "passes, in a cache": [case(shape(1000, R=n), 1) for n in (1000, 62)],
    "a stride": [case(pattern("uniform:256:8:nr", n), 1) for n in (2**17, 2**14)],
    "copies": [in_dram(f"Gather/matrix:{n}.mtx@0a1b2c3d/copies:{n}", 1) for n in (90, 9)],
}
UNLIKE = {
    "small pages": (table(2**33), table(2**30, "small")),
    "two CPUs' pages": (table(2**30, "huge"), table(2**30, "small")),
    "a table, a quarter cached": (table(2**33), table(2**27, "huge")),
    "a table for each thread": (table(2**33), table(2**30, "huge/tables:own")),
    "layouts, and no command": (scatter(10**7, "tiles"), scatter(10**6, "sell")),
    "one fits a cache": (triad(2**31, 1), case("Stream/op:triad/size:4096", 1)),
    "one shrank": (triad(2**31, 1), triad(2**26, 1, shrunk_into_cache=1)),
    "a load from anywhere": [
        case(f"Latency/level:any/size:{n}", 1, figure="latency_ns") for n in (2**29, 2**20)
    ],
    "operations": (triad(2**31, 1), in_dram("Stream/op:copy/size:268435456", 1)),
    "a time": [in_dram(f"Stream/size:{n}", 1, figure="seconds_per_pass") for n in (2**31, 2**28)],
    "entities, in a cache": [case(shape(n), 1, label="typical_md") for n in (1000, 500)],
    "windows": (in_dram(shape(10**7, D=512), 1), in_dram(shape(10**6), 1)),
    "indices": (in_dram(shape(10**7, K=16), 1), in_dram(shape(10**6), 1)),
    "variants": (in_dram(shape(10**7, variant="plain"), 1), in_dram(shape(10**6), 1)),
    "a window and all": (in_dram(shape(10**8, D=10**7), 1), in_dram(shape(10**7, D=10**7), 1)),
    "all, but cached": [in_dram(shape(n, D=n), 1) for n in (10**8, 10**6)],
    "a cached stride": [case(pattern("uniform:256:8:nr", n), 1) for n in (2**17, 2**10)],
    "reuse": [in_dram(pattern("uniform:256:1", n), 1) for n in (2**27, 2**24)],
    "matrices": [in_dram(f"Gather/matrix:m.mtx@0000000{n}/copies:{n}", 1) for n in (1, 2)],
    "an unknown family": [in_dram(f"Mine/size:{n}", 1) for n in (2**31, 2**28)],
}


@pytest.fixture
def matched(compare, save):
    """Returns the rows of the cases that got a ratio, beside one that both runs have."""

    def between(first, second):
        files = [
            save(name, document | {"benchmarks": document["benchmarks"] + case("Common", 1)})
            for name, document in (("a.json", first), ("b.json", second))
        ]
        rows = csv.DictReader(io.StringIO(compare(*files, "--format=csv").stdout))
        return [row for row in rows if row["ratio"] and row["name"] != "Common"]

    return between


@pytest.mark.parametrize("example", [*ALIKE, *UNLIKE])
def test_only_the_same_work_is_matched(matched, example):
    first, second = (ALIKE | UNLIKE)[example]
    rows = matched(result(first, **GPU), result(second, **CPU))
    assert len(rows) == (example in ALIKE)
    assert all("b: measured" in row["notes"] for row in rows)


@pytest.mark.parametrize(("free", "count"), [({"n": "amount"}, 1), ({}, 0)])
def test_a_family_of_any_name_can_declare_its_free_axes(matched, free, count):
    first, second = (
        case(f"Mine/n:{n}", 1, family="Mine", axes={"n": n}, part="cores", free_axes=free)
        for n in (1, 2)
    )
    assert len(matched(result(first, **GPU), result(second, **CPU))) == count


@pytest.mark.parametrize("N", [10**7, 10**6])
@pytest.mark.parametrize(
    ("words", "variant", "alike"),
    [
        (["--suite=full", "--benchmark_filter=layout:"], "tuned", True),
        (["Scatter", "Layout=sell"], "tuned", False),
        (["Scatter/variant:tuned/layout:sell"], "tuned", False),
        (["Scatter"], "atomic", False),
    ],
)
def test_layouts_may_differ_only_if_the_devices_chose_them(matched, N, words, variant, alike):
    rows = matched(
        result(scatter(10**7, "tiles", variant), **GPU, command_line=["bench"]),
        result(scatter(N, "sell", variant), **CPU, command_line=["bench", *words]),
    )
    assert len(rows) == alike


def test_other_pages_and_layouts_are_named_and_are_no_other_size(compare, save):
    gpu = result(table(2**30), scatter(10**7, "tiles"), **GPU, command_line=["bench"])
    tables = table(2**30, "huge", 2), table(2**30, "small", 3)
    cpu = result(*tables, scatter(10**7, "sell"), **CPU, command_line=["bench"])
    files = save("gpu.json", gpu), save("cpu.json", cpu)
    text = compare(*files).stdout
    assert "cpu / gpu; 1 with other pages; 1 with another layout." in " ".join(text.split())
    assert re.search(r" 2\.000 .* cpu: measured with pages=huge", text)
    assert "cpu: measured with layout=sell" in text
    assert "gpu: measured with pages=the driver's" in compare(*files[::-1]).stdout


def test_one_machine_and_a_gate_match_names_alone(compare, save):
    steady = case("Flops/S:1", 1, 1)
    first = save("a.json", result(steady, triad(2**31, 100, 100), **GPU))
    again = save("b.json", result(steady, triad(2**30, 10, 10), **GPU))
    other = save("c.json", result(steady, triad(2**30, 10, 10), **CPU))
    assert "1 slower" in compare(first, other).stdout
    for arguments, code in ((again,), 0), ((other, "--fail-on-regression"), 2):
        text = compare(first, *arguments, code=code).stdout
        assert "slower" not in text and "Stream/op:triad/size:1073741824" in text


def test_the_summary_ends_the_text_and_what_has_no_ratio_is_counted(compare, save):
    copies = [f"Transfer/size:{n}" for n in range(20)]
    rest = [case(f"Alloc/size:{n}", 1) for n in range(20)] + [case(name, 1) for name in copies]
    ours = [in_dram("Stream/op:copy/size:1", 400e9), triad(2**31, 100e9), failed("Bad/n:1")]
    theirs = [in_dram("Stream/op:copy/size:1", 4e9), triad(2**28, 4e9), case("Mine", 1)]
    files = (
        save("gpu.json", result(*ours, *rest, **GPU)),
        save("cpu.json", result(*theirs, *map(skipped, copies), **CPU)),
    )
    text = compare(*files).stdout
    lines = text.splitlines()
    assert lines[-3].startswith("2 of the 3 cases that cpu measured have a ratio")
    assert re.match(r" +Stream +2 +0.0200 +0.0100 to 0.0400 +above 1", lines[-1])
    assert re.search(r"cpu +20 Transfer +no GPU", text) and "20 Alloc" in text
    assert "Bad/n:1" in text and "size:19" not in text
    assert compare(*files, "--all").stdout.count("size:19") == 2

    rows = list(csv.DictReader(io.StringIO(compare(*files, "--format=csv").stdout)))
    assert len(rows) == 44
    assert [rows[1][key] for key in ("name", "name_in_run", "ratio", "notes")] == [
        "Stream/op:triad/size:2147483648",
        "Stream/op:triad/size:268435456",
        "0.04",
        "cpu: measured on 256 MiB",
    ]


def test_other_repeats_of_a_pass_are_not_counted_as_another_size(compare, save):
    files = (
        save("gpu.json", result(case(shape(1000, R=10), 9e9), triad(2**31, 9e9), **GPU)),
        save("cpu.json", result(case(shape(1000, R=1), 1e9), triad(2**28, 1e9), **CPU)),
    )
    assert re.search(r"\n2 of the 2 cases .*; 1 of them at other sizes", compare(*files).stdout)


def test_a_filter_changes_no_verdict(compare, save):
    noisy = [case(f"Flops/S:{n}", 85, 100, 115) for n in range(3)]
    files = [save(f"{n}.json", result(*noisy, case("A", n, n, n, label="mine"))) for n in (100, 80)]
    for text in "mine", "-^Flops", r"-S:\d", "-S:[[:digit:]]":
        output = compare(*files, f"--filter={text}").stdout
        assert "1 case in common: 1 too few" in output and "Flops" not in output


@pytest.mark.parametrize(("text", "cause"), [("x", "leaves no case"), ("(", "regular")])
def test_a_bad_filter_is_refused(compare, save, text, cause):
    path = save("a.json", result(case("A/n:1", 1)))
    assert cause in compare(path, path, f"--filter={text}", code=2).stderr
