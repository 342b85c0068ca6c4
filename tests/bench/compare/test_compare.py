import csv
import io
import json
import re
from pathlib import Path

import pytest
from made_up import DECLARED, RANKS, case, cluster, failed, result, skipped

STEADY = case("Stream/op:copy", 99e9, 100e9, 101e9)
HALVED = case("Stream/op:copy", 49e9, 50e9, 51e9)
OTHER = case("Flops/S:1", 1, 1)


def test_the_text_has_ratios_contexts_and_unmatched_cases(compare, save):
    save("a.json", result(STEADY, case("Old/n:1", 1), driver_version="1", date="x", seed=1))
    save("b.json", result(HALVED, case("New/n:1", 1), driver_version="2", date="y", seed=1))
    text = compare("a.json", "b.json").stdout
    assert re.search(r"Stream/op:copy +100.0 GB/s +50.00 GB/s +0.5000 .* slower\n", text)
    assert re.search(r"driver_version +1 +2\n", text)
    assert "date" not in text and "seed" not in text
    assert re.search(r"Only in a\n.*\n +Old/n:1", text)
    assert re.search(r"Only in b\n.*\n +New/n:1", text)


REFERENCES = sorted((Path(__file__).parents[3] / "examples/results").glob("*.json"))
RELEASED_REFERENCE = Path(__file__).parents[1] / "judge/data/released-h100.json"


def test_the_released_reference_opens_whole(compare):
    rows = csv.DictReader(
        io.StringIO(compare(RELEASED_REFERENCE, RELEASED_REFERENCE, "--format=csv").stdout)
    )
    written = json.loads(RELEASED_REFERENCE.read_text(encoding="utf-8"))
    assert written["context"]["memstrata_format"] == 1
    assert {row["name"] for row in rows} == {row["run_name"] for row in written["benchmarks"]}


def test_another_suite_of_the_same_machine_is_counted_and_not_listed(compare, save):
    whole = save("a.json", result(STEADY, *(case(f"Old/n:{n}", 1) for n in range(101))))
    part = save("b.json", result(STEADY))
    assert "Only in a: 101 Old; --all lists each" in compare(whole, part).stdout
    assert "Old/n:100" in compare(whole, part, "--all").stdout


@pytest.mark.parametrize("path", [RELEASED_REFERENCE, *REFERENCES], ids=lambda path: path.stem)
def test_a_reference_result_holds_no_failure(compare, path):
    text = compare(path, path, "--noise=0", "--fail-on-regression").stdout
    assert re.search(r"\n  Gather .* \d+ same\n", text)


def test_two_machines_end_with_the_summary_by_family(compare):
    text = compare(*REFERENCES[:2]).stdout
    assert re.search(r"\n  family .*(\n  \w+ .* (above|below) 1)+\n\Z", text)
    assert "too few" not in text and "Stream/" not in text and len(text.splitlines()) < 60
    assert "Stream/op:triad" in compare(*REFERENCES[:2], "--all").stdout


@pytest.mark.parametrize("options", [[], ["--all"], ["--all", "--noise=1"]])
def test_the_text_fits_a_terminal_and_shortens_no_name(compare, options):
    text = compare(*REFERENCES[:2], *options).stdout
    assert max(map(len, text.splitlines())) <= 100
    rows = csv.DictReader(io.StringIO(compare(*REFERENCES[:2], "--format=csv").stdout))
    joined = "".join(text.split())
    assert not options or all(row["name"] in joined for row in rows if row["ratio"])


def test_a_comparison_with_a_wrapped_title_can_be_replaced(compare, save):
    path = save("a" * 70 + ".json", result(STEADY))
    for _ in range(2):
        compare(path, path, "-o", "comparison.txt")


@pytest.mark.parametrize("repetitions", [1, 3])
@pytest.mark.parametrize("device", ["GPU", "Other"])
def test_a_long_list_keeps_the_cases_that_need_attention(compare, save, repetitions, device):
    def run(name, slow, fast, last, **context):
        values = {"Slow": slow, "Fast": fast} | {f"Same/n:{n}": 100 for n in range(20)}
        cases = [case(f"{name}/k:1", *[value] * repetitions) for name, value in values.items()]
        return save(name, result(*cases, last, **context))

    before = run("a.json", 100, 100, case("Broken/k:1", 1))
    after = run("b.json", 50, 200, failed("Broken/k:1"), device_name=device)
    named = set(re.findall(r"^  (\w+)/", compare(before, after).stdout, re.M))
    if device == "GPU":
        assert named == {"Slow", "Fast", "Broken"}
    else:
        assert named == ({"Slow", "Broken"} if repetitions > 1 else {"Broken"})
    assert "Same/n:19" in compare(before, after, "--all").stdout


def test_each_file_is_compared_with_the_first(compare, save):
    files = [save(f"{n}.json", result(rows)) for n, rows in enumerate([STEADY, HALVED, STEADY])]
    rows = csv.DictReader(io.StringIO(compare(*files, "--format=csv").stdout))
    assert [(row["baseline"], row["run"], float(row["ratio"]), row["verdict"]) for row in rows] == [
        ("0", "1", 0.5, "slower"),
        ("0", "2", 1, "same"),
    ]


@pytest.mark.parametrize(
    ("after", "more", "code", "cause"),
    [
        (result(STEADY), [], 0, ""),
        (result(HALVED), [], 3, "1 regression"),
        (result(STEADY, failed("New")), [], 3, "1 regression"),
        (result(case("Stream/op:copy", 89e9, 90e9, 91e9)), ["--tolerance=20%"], 0, ""),
        (result(case("Stream/op:copy", 50e9)), [], 3, "1 regression"),
        (result(case("Stream/op:copy", 50e9)), ["--noise=2"], 3, "1 regression"),
        (result(case("Stream/op:copy", 10e9, 10e9, 40e9)), [], 3, "1 regression"),
        (result(case("Stream/op:copy", 70e9, 100e9, 130e9)), [], 2, "too noisy"),
        (result(STEADY, complete=False), [], 2, "interrupted"),
        (result(skipped("Stream/op:copy")), [], 3, "skipped: no GPU"),
        (result(STEADY, flush_cache=True), [], 2, "--flush-cache"),
        (result(STEADY, device_name="Other"), [], 2, "another kind of device"),
        (result(STEADY, backend="hip"), [], 2, "the cuda backend"),
        (result(STEADY, predicted=True), [], 2, "a prediction"),
        (result(OTHER), [], 2, "no case in common"),
    ],
)
def test_the_gate_passes_only_what_it_could_judge(compare, save, after, more, code, cause):
    files = save("a.json", result(STEADY)), save("b.json", after)
    assert cause in compare(*files, "--fail-on-regression", *more, code=code).stderr


def test_a_steady_case_does_not_carry_a_collapsed_one_through_the_gate(compare, save):
    steady = [case(f"Flops/S:{n}", 1, 1) for n in range(2)]
    before = save("a.json", result(*steady, case("A", 100, 101, 99, 100, 100)))
    after = save("b.json", result(*steady, case("A", 10, 10, 40)))
    assert "regression: A: b: " in compare(before, after, "--fail-on-regression", code=3).stderr
    after = save("c.json", result(*steady, case("A", 30, 40, 55, 65, 70)))
    assert "(-45.0%)" in compare(before, after, "--fail-on-regression", code=3).stderr
    after = save("d.json", result(*steady, case("A", 80, 90, 100, 110, 120)))
    error = compare(before, after, "--fail-on-regression", code=2).stderr
    assert "could not tell for 1 case" in error


def test_two_single_runs_need_an_assumed_noise(compare, save):
    files = [save(f"{n}.json", result(case("A", n))) for n in (100, 99)]
    assert "--benchmark_repetitions" in compare(*files, "--fail-on-regression", code=2).stderr
    compare(*files, "--fail-on-regression", "--noise=1")


def test_the_gate_misses_no_case_of_the_baseline_unless_a_filter_drops_it(compare, save):
    sizes = [case(f"Stream/op:copy/size:{n}", 1, 1) for n in range(9)]
    files = save("a.json", result(*sizes)), save("b.json", result(sizes[0]))
    assert "8 regressions" in compare(*files, "--fail-on-regression", code=3).stderr
    compare(*files, "--fail-on-regression", "--filter=size:0")


@pytest.mark.parametrize(
    ("before", "cause"),
    [(result(STEADY, complete=False), "cut short"), (result(STEADY, failed("B")), "a case failed")],
)
def test_an_unsound_baseline_passes_nothing(compare, save, before, cause):
    files = save("a.json", before), save("b.json", result(STEADY))
    assert cause in compare(*files, "--fail-on-regression", code=2).stderr


def test_another_process_on_the_gpu_excuses_its_share_and_no_more(compare, save):
    before = save("a.json", result(case("A", 100, 100, 100)))
    for rate, code in (50, 2), (25, 3):
        after = save("b.json", result(case("A", rate, rate, rate, other_processes=1)))
        compare(before, after, "--fail-on-regression", code=code)


def test_on_a_noisy_machine_a_lucky_case_is_no_regression(compare, save):
    noisy = [case(f"Flops/S:{n}", 85, 100, 115) for n in range(3)]
    files = [save(f"{n}.json", result(*noisy, case("A", n, n, n))) for n in (100, 80)]
    assert "slower" not in compare(*files).stdout


def test_flags_failures_and_outliers_are_noted(compare, save):
    before = result(case("Stream/op:triad", 1, throttled=1), case("Stream/op:dot", 1))
    text = compare(save("a.json", before), save("b.json", cluster())).stdout
    assert "a: throttled; b: rank 3 on node3 is an outlier" in text
    assert "b: failed: it is wrong; b: rank 1 on node1: silent" in text


def test_a_file_is_matched_by_its_digest(compare, save):
    def run(*files):
        return result(*(case(f"Gather/matrix:{file}/R:1", 1, 1) for file in files))

    files = (
        save("a.json", run("m.mtx@0a1b2c3d", "n.mtx@11111111")),
        save("b.json", run("63@0a1b2c3d", "n.mtx@22222222")),
    )
    same, alone = compare(*files).stdout.split("Only in a")
    assert re.search(r"m.mtx@0a1b2c3d.* same", same)
    assert re.findall(r"@(\w+)", alone) == ["11111111", "22222222"]


@pytest.mark.parametrize(("uncertainty", "verdict"), [(1, "worse"), (11, "not comparable")])
def test_energy_within_its_noise_gets_no_verdict(compare, save, uncertainty, verdict):
    fields = {"figure": "pj_per_byte", "below_noise": 1, "pj_per_byte_uncertainty": uncertainty}
    files = [save(f"{n}.json", result(case("Energy/level:l1", n, n, **fields))) for n in (10, 20)]
    assert re.search(rf"{verdict} +both: below_noise", compare(*files).stdout)


def test_a_cluster_does_not_widen_the_contexts(compare, save):
    ranks = [{"rank": n, "host": f"node{n}", "device_name": "GPU"} for n in range(1000)]
    files = save("a.json", result(STEADY, ranks=ranks)), save("b.json", result(STEADY))
    assert "1000 ranks on node0, node1, node2, node3 and 996 more" in compare(*files).stdout


def test_a_replaced_host_is_named_wherever_it_stands(compare, save):
    ranks = [{"rank": n, "host": f"node{n}", "device_name": "GPU"} for n in range(1000)]
    save("a.json", result(STEADY, ranks=ranks))
    ranks[700]["host"] = "spare"
    save("b.json", result(STEADY, ranks=ranks))
    text = compare("a.json", "b.json").stdout
    assert re.search(r"hosts not in all +node700 +spare\n", text)
    assert "devices not in all" not in text


def test_users_text_stays_text(compare, save):
    name, label = 'P/file:a|b,"c" <i>*_x_*', "=SUM(A1)"
    files = [save(f"{n}.json", result(case(name, 1, label=label), host_name=n)) for n in "ab"]
    done = compare(*files, "--format=csv")
    (row,) = csv.DictReader(io.StringIO(done.stdout))
    assert (row["name"], row["label"]) == (name, "'" + label)
    assert "host_name" in done.stderr
    markdown = compare(*files, "--format=markdown").stdout
    assert r'| P/file:a\|b,"c" \<i\>\*\_x\_\* |' in markdown
    assert "| host_name | a | b |" in markdown


@pytest.mark.parametrize("option", ["--tolerance=-1", "--noise=nan", "--format=xml"])
def test_a_bad_option_is_refused(compare, option):
    assert option.partition("=")[0] in compare("a", "b", option, code=2).stderr


@pytest.mark.parametrize(("better", "verdict"), [("higher", "better"), ("lower", "worse")])
def test_an_unknown_figure_is_judged_as_it_declares(save, compare, better, verdict):
    fields = DECLARED | {"figure": "hits", "figure_better": better}
    files = [save(f"{n}.json", result(case("A", n, n, **fields))) for n in (0.25, 0.5)]
    line = next(line for line in compare(*files).stdout.splitlines() if "50.00 % hit" in line)
    assert verdict in line


def test_a_tolerance_can_be_for_some_cases(compare, save):
    files = [
        save(f"{n}.json", result(case("Transfer", n, n), case("Stream", 1, 1))) for n in (100, 78)
    ]
    compare(*files, "--fail-on-regression", code=3)
    compare(*files, "--fail-on-regression", "--tolerance=transfer=30%", "--tolerance=1")
    assert "no case has 'x'" in compare(*files, "--tolerance=x=20%", code=2).stderr


def test_one_slow_rank_is_a_regression(compare, save):
    def job(name, last):
        fields = {"rank_values": [45e9, 45e9, 45e9, last], "outliers": [3] * (last != 45e9)}
        return save(name, result(case("Transfer", 45e9, 45e9, **fields), ranks=RANKS))

    sound, slow = job("a.json", 45e9), job("b.json", 22e9)
    text = compare(sound, slow, "--fail-on-regression", code=3).stdout
    assert re.search("22.00 GB/s .* slower\\s+(notes: )?the value is that of rank 3 on node3", text)
    compare(slow, slow, "--fail-on-regression", code=3)
    compare(sound, job("c.json", 90e9), "--fail-on-regression")


@pytest.mark.parametrize(("cause", "share"), [("core_wait_fraction", 0.5), ("other_processes", 1)])
def test_a_slow_rank_that_had_to_wait_is_undecided(compare, save, cause, share):
    def job(name, last):
        fields = {"rank_values": [48e9, 48e9, 48e9, last]}
        if last != 48e9:
            fields |= {"outliers": [3], f"rank_{cause}": [0, 0, 0, share]}
        rows = case("Transfer", 48e9, 48e9, **fields), case("Flops", 1, 1)
        return save(name, result(*rows, ranks=RANKS))

    sound = job("a.json", 48e9)
    done = compare(sound, job("b.json", 24e9), "--fail-on-regression", code=2)
    assert "cannot tell: Transfer: b, rank 3 on node3" in done.stderr
    compare(sound, job("c.json", 12e9), "--fail-on-regression", code=3)


def test_a_cache_level_of_another_size_says_so(compare, save):
    files = [save(f"{n}.json", result(case(f"B/level:l2/size:{n}", 1, 1))) for n in (1024, 2048)]
    assert "2048: measured on 2 KiB" in compare(*files).stdout


def test_waiting_that_explains_the_spread_does_not_hide_a_halving(compare, save):
    def run(name, speed):
        waits = 0, 0.6, 0.1, 0.5, 0.3
        rows = case("A", *(speed * (1 - waited) for waited in waits))
        for row, waited in zip(rows, waits, strict=False):
            row["core_wait_fraction"] = waited
        return save(name, result(rows))

    compare(run("a.json", 100), run("b.json", 50), "--fail-on-regression", code=3)


def test_a_table_for_a_paper_says_what_its_flags_mean(compare, save):
    path = save("a.json", result(case("Bandwidth/op:read", 1e9, energy_throttled=1, disturbed=1)))
    latex = compare(path, path, "--format=latex").stdout
    assert re.findall(r"\\textit\{(.*)\}: ", latex) == ["disturbed", r"energy\_throttled"]
    assert "held the clock down while energy was measured." in latex


def test_users_text_stays_text_in_latex(compare, save):
    path = save("a\nb.json", result(case("[x", 1, label=r"\input{x} 5% $a_b^ & #1 ~ <|> --")))
    lines = compare(path, path, "--format=latex").stdout.splitlines()
    assert lines[1].startswith(r"\begin{tabular}")
    assert lines[5].startswith(
        r"{[}x \textbackslash{}input\{x\} 5\% \$a\_b\textasciicircum{} \& \#1 "
        r"\textasciitilde{} \textless{}\textbar{}\textgreater{} -{}- & "
    )
