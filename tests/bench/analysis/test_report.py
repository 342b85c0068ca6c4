import pytest
from made_up import DECLARED, RANKS, case, cluster, failed, result

SMALL = result(case("Stream/op:copy", 1e9))


def test_the_page_gives_a_throttled_clock_and_the_rate_without_launch(report, save, tmp_path):
    slow = case("Stream/op:copy", 1e9, throttled=1, running_clock_hz=1.234e9)
    short = case("Stream/op:dot", 1e9, kernel_bytes_per_second=4e9)
    report(save("a.json", result(slow, short)), "-o", "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "throttled to 1234 MHz" in page and "4.000 GB/s without its launch" in page


def test_plots_are_saved_as_png_under_harmless_names(report, save, tmp_path):
    document = result(case("A b/n:1", 1), case("A.b/n:1", 1))
    report(save("a.json", document), "-o", "new/page.html", "--plots=new", "--plot-format=png")
    starts = {path.name: path.read_bytes()[:4] for path in (tmp_path / "new").glob("*.png")}
    assert starts == {"a-b-cases.png": b"\x89PNG", "a-b-cases_2.png": b"\x89PNG"}


def test_a_run_without_figures_still_gives_a_page(report, save, tmp_path):
    report(save("a.json", result(failed("Gather/D:1"))), "-o", "page.html")
    assert "No case has a value" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.json none.json -o page.html", "none.json: cannot open it: No such file"),
        ("a.json -o none/page.html", "cannot write none/page.html: No such file"),
        ("a.json -o .", "Is a directory"),
        ("a.json -o a.json", "the page is HTML"),
        ("a.json -o link", "would replace a file that this command reads"),
        ("a.json -o b.json", "the page is HTML"),
        ("a.json -o page.html --plots a.json", "cannot write a.json"),
        ("a.json -o page.html --traces .", "holds no trace"),
        ("a.json " * 9 + "-o page.html", "at most 8"),
    ],
)
def test_a_refused_run_loses_nothing(report, save, tmp_path, arguments, cause):
    save("a.json", SMALL)
    (tmp_path / "page.html").write_text("<!DOCTYPE html><h1>memstrata report</h1>")
    (tmp_path / "link").symlink_to("a.json")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in report(*arguments.split(), code=2)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_misses_are_in_the_summary_and_the_problems_with_the_worst_first(report, save, tmp_path):
    document = cluster()
    miss = {"case": "Stream/op:triad", "expected": 25e9, "text": "bytes_per_second is 1.941e+10"}
    document["context"]["misses"] = [
        {"case": "Gone", "rank": 0, "host": "node0", "expected": 1, "text": "Gone: it did not run"},
        miss | {"rank": 1, "host": "node1", "measured": 22e9},
        miss | {"rank": 3, "host": "node3", "measured": 19.41e9},
    ]
    report(save("a.json", document), "-o", "page.html")
    summary, problems = (tmp_path / "page.html").read_text(encoding="utf-8").split('id="Problems"')
    worst = "rank 3 on host 4: 19.41 GB/s, and 25.00 GB/s was expected (-22.4%)"
    assert worst in summary and "3 regressions against" in summary
    assert problems.index(worst) < problems.index("host 2: 22.00") < problems.index("did not run")
    assert "e+10" not in problems


@pytest.mark.parametrize(
    ("field", "fields"),
    [
        ("bytes_per_second", {"bytes_per_second": 1e308}),
        ("bytes_per_second", {"bytes_per_second": 5e-324}),
        ("figure_scale", DECLARED | {"figure_scale": 1e300}),
        ("rank_values", {"rank_values": [1, 1, 1, 1e-300]}),
    ],
)
def test_a_number_that_no_plot_can_hold_is_named(report, save, field, fields):
    path = save("a.json", result([case("A/n:1", 1)[0] | fields], ranks=RANKS))
    assert f"a.json: A/n:1: '{field}' is " in report(path, "-o", "page.html", code=2)


def test_odd_sizes_and_counters_still_give_every_case(report, save, tmp_path):
    names = [f"Bandwidth/level:any/size:{size}/op:read" for size in (-5, 0, "word", 1, 2**63 - 1)]
    cases = [case(name, 1e9, dram_bytes_per_second=1e308) for name in names]
    report(save("a.json", result(*cases)), "-o", "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert all(name in page for name in names) and 'id="bandwidth"' in page


def test_a_value_is_the_median_of_its_repetitions(load):
    (run,) = load(result(case("A", 1, 2, 60), case("B", 1, 2, 60, aggregates_only=True))).runs
    assert [found.value for found in run.cases] == [2, 2]
