import json

import pytest
from made_up import DECLARED, H100, RANKS, RELEASED, case, cluster, failed, result, skipped

from memstrata.errors import InputError
from memstrata.reading import read_runs

GOOD = json.dumps(result(case("A/n:1", 5.0)), indent=1)


def test_a_format_1_file_opens():
    (run,) = read_runs([H100])
    (dram,) = run.select("Bandwidth", level="dram", op="read")
    assert run.text("device_name") == "NVIDIA H100 80GB HBM3"
    assert dram.value / run.number("peak_bytes_per_second") == pytest.approx(
        dram.counters["peak_fraction"]
    )


def test_a_file_that_a_release_wrote_opens_whole():
    (run,) = read_runs([RELEASED])
    written = json.loads(RELEASED.read_text())
    assert run.text("memstrata_commit") == "48cb02b"
    assert run.context == written["context"]
    assert list(run.cases) == [row["name"] for row in written["benchmarks"]]
    for row in written["benchmarks"]:
        numbers = {key: value for key, value in row.items() if not isinstance(value, str)}
        assert row.get("skipped") or run.cases[row["name"]].counters == numbers


@pytest.mark.parametrize("aggregates_only", [False, True])
def test_repetitions_fold_into_a_mean_and_a_deviation(load, aggregates_only):
    (run,) = load(result(case("A/n:1", 1, 2, 6, aggregates_only=aggregates_only)))
    (one,) = run.cases.values()
    assert (one.value, one.repetitions, one.deviation) == (3, 3, pytest.approx(7**0.5))


def test_a_flag_of_one_repetition_marks_the_case(load):
    (run,) = load(result(case("A", 1, throttled=0), case("A", 1, throttled=1)))
    assert run.cases["A"].flags == ["throttled"]


def test_only_a_verified_case_has_a_figure(load):
    unverified = [case("C", 1)[0] | {"verified": 0}]
    (run,) = load(result(failed("A", bytes_per_second=1), skipped("B"), unverified))
    assert [(one.status, one.value) for one in run.cases.values()] == [
        ("failed", None),
        ("skipped", None),
        ("failed", None),
    ]


def test_a_value_may_hold_any_text(load):
    (run,) = load(result(case("New/file:a:b c,é/n:12/bell:\a\ud800", 1)))
    (one,) = run.cases.values()
    assert one.axes == {"file": "a:b c,é", "n": 12, "bell": r"\x07\ud800"}


def test_ranks_are_named(load):
    (run,) = load(cluster())
    assert run.cases["Stream/op:triad"].notes() == ["rank 3 on node3 is an outlier"]
    assert "rank 1 on node1: silent" in run.cases["Stream/op:dot"].notes()


def test_files_of_one_name_are_told_apart(save):
    one, other = (save(f"{folder}/r.json", json.loads(GOOD)) for folder in ("old", "new"))
    assert [run.name for run in read_runs([one, other])] == ["old/r", "new/r"]
    assert [run.name for run in read_runs([one, one])] == ["r (1)", "r (2)"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    path = tmp_path / "a.json"
    path.write_bytes(GOOD.replace("\n", "\r\n").encode(encoding))
    assert read_runs([path])[0].cases["A/n:1"].value == 5


BAD = {
    "is empty": "",
    "is truncated": GOOD[:-30],
    "is not JSON": "name,iterations\n",
    "Extra data": GOOD + GOOD,
    "not a result of memstrata": '{"context": {}, "benchmarks": []}',
    "has no context.memstrata_format": "[1]",
    "format 2 needs a newer memstrata": json.dumps(result(memstrata_format=2)),
    "holds no cases": json.dumps(result()),
    "is nan": GOOD.replace("5.0", "NaN"),
    "is inf": GOOD.replace("5.0", "1e999"),
    "A/n:1: 'bytes_per_second' is not a number": GOOD.replace("5.0", '"5"'),
    "'figure' is missing": GOOD.replace("figure", "other"),
    "no rank 7": json.dumps(result(case("A", 1, outliers=[7]), ranks=RANKS)),
    "1 rank_values for 4": json.dumps(result(case("A", 1, rank_values=[1]), ranks=RANKS)),
    "is not utf-8 text": GOOD.replace("GPU", "\xe9"),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, cause):
    path = tmp_path / "bad.json"
    path.write_bytes(BAD[cause].encode("latin-1"))
    with pytest.raises(InputError) as refusal:
        read_runs([path])
    assert str(path) in str(refusal.value) and cause in str(refusal.value)


@pytest.mark.parametrize(
    ("figure", "unit", "higher_is_better"),
    [
        ("bytes_per_second", (1e-9, "GB/s"), True),
        ("flops_per_second", (1e-9, "GFLOP/s"), True),
        ("pairs_per_second", (1e-6, "M pairs/s"), True),
        ("utilization", (100, "%"), True),
        ("latency_ns", (1, "ns"), False),
        ("pj_per_byte", (1, "pJ/B"), False),
        ("overall_seconds", (1, "s"), False),
        ("seconds_per_pass", (1, "s"), False),
    ],
)
def test_a_released_figure_needs_no_declaration(load, figure, unit, higher_is_better):
    (run,) = load(result(case("A", 1, figure=figure)))
    assert (run.cases["A"].unit, run.cases["A"].higher_is_better) == (unit, higher_is_better)


@pytest.mark.parametrize(
    "fault", [{"figure_scale": 0}, {"figure_better": "up"}, {"figure_unit": 1}]
)
def test_a_damaged_declaration_is_named(load, fault):
    with pytest.raises(InputError, match=next(iter(fault))):
        load(result(case("A", 1, **DECLARED | fault)))
