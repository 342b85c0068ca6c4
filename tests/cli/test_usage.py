import re
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Gather S=3", "takes 1, 2 or 4"),
        ("Gather N=100 D=101", "D takes 1 to N"),
        ("Gather U=9", "takes 1 to 8"),
        ("Gather N=0", "out of range"),
        ("Gather 2 -5", "out of range"),
        ("Gather K=12abc", "not a number"),
        ("Gather N=1e30", "out of range"),
        ("Gather N=4e9 K=65536", "memory"),
        ("Gather N=1..1000 K=1..1000 D=1", "10000 cases"),
        ("Gather varient=plain", "did you mean variant?"),
        ("Gather variant=spmv U=2", "U and F take only 1"),
        ("Gather N=10 N=20", "given twice"),
        ("Gahter", "did you mean Gather?"),
        ("Stream size=12", "multiples of 8"),
        ("Stream size=60TiB", "memory"),
        ("Stream size=2G", "none of the units"),
        ("Flops 1 2", "one value too many"),
        ("VectorAdd block=1025", "1 to 1024 or auto"),
        ("--output out.json", "give --benchmark_out=FILE.json"),
        ("-o out.json", "give --benchmark_out=FILE.json"),
        ("--json", "--benchmark_format=json"),
        ("--threads 4", "OMP_NUM_THREADS=N"),
        ("--repetitions=3", "--benchmark_repetitions=N"),
        ("--dry-run", "did you mean --benchmark_dry_run?"),
        ("Flops S=complex", "S takes 1 or 2 (float, double)"),
        ("--suite=quik", "quick"),
        ("--suite=quick Stream op=copy", "either"),
        ("--flush-cach", "did you mean --flush-cache?"),
        ("--benchmark_filter=Nothing", "matches no case"),
        ("--benchmark_filter=(", "regular expression"),
        ("--benchmark_repetitions=0", "1 to 10000"),
        ("--benchmark_min_time=soon", "number"),
        ("--benchmark_out= Stream", "no value"),
        ("--benchmark_min_time=10ms", "'10ms': it takes a number of seconds"),
        ("--benchmark_min_time=1.5x", "'1.5x': it takes a whole number of iterations"),
        ("--tolerance=5%%", "'5%%'"),
        ("--expect --list", "--expect has no value"),
        ("--benchmark_out --list", "--benchmark_out has no value"),
        ("--kokkos-num-threads=abc", "--kokkos-num-threads='abc'"),
        ("--kokkos-device-id=99999999999", "--kokkos-device-id='99999999999'"),
        ("--device=99", "--device=99"),
        ("--kokkos-nonsense --list", "--kokkos-nonsense"),
    ],
)
def test_bad_input_exits_2_with_the_cause(bench, line, cause):
    done = bench(line, code=2)
    assert cause in done.stderr
    assert done.stdout == ""


def test_help_names_families_axes_and_options(bench):
    text = bench("--help").stdout
    assert all(word in text for word in ("Gather", "Stream", "--flush-cache", "Exit codes"))
    assert "takes 1 to 8" in bench("Gather --help").stdout


def test_help_starts_with_examples_and_names_every_suite_and_program(bench):
    text = bench("--help").stdout
    assert text.splitlines()[2] == "Examples:"
    suites = re.search(r"\{(.*)\}", bench("--suite=none", code=2).stderr)[1].split(",")
    programs = [path.name for path in Path(bench.path).parent.glob("bench-*")]
    assert "quick" in suites and "bench-convert" in programs
    assert [name for name in suites + programs if f"\n  {name}  " not in text] == []


def test_no_help_is_wider_than_100_columns(bench):
    families = re.search(r"There are ([^;\n]*)", bench("Nothing", code=2).stderr)[1].split(", ")
    texts = [bench("--help"), bench("--help", *families), bench("--info")]
    texts += [type(bench)(str(path))("--help") for path in Path(bench.path).parent.glob("bench-*")]
    assert len(families) > 20
    assert [line for done in texts for line in done.stdout.splitlines() if len(line) > 100] == []


def test_a_scalar_type_has_one_name_whether_given_by_number_or_word(bench):
    def names(values):
        return bench(f"--benchmark_list_tests Gather N=1000 S={values}").stdout

    assert names("float,Double,complex") == names("1,2,4")


def test_version_and_info(bench, context):
    assert context["backend"] in bench("--version").stdout
    assert context["device_name"] in bench("--info").stdout


def test_a_listed_name_selects_that_case(bench):
    names = bench("--suite=quick --benchmark_list_tests").stdout.split()
    assert bench("--benchmark_list_tests", *names).stdout.split() == names


def test_the_filter_matches_labels_and_can_exclude(bench):
    assert len(bench("--list --benchmark_filter=typical_md").stdout.splitlines()) == 1
    assert "Gather" not in bench("--list --benchmark_filter=-Gather").stdout


def test_kokkos_help_runs_nothing(bench):
    done = bench("--kokkos-help")
    assert "--kokkos-" in done.stdout
    assert "verified" not in done.stdout


@pytest.mark.parametrize(
    "option", ["--expect", "--benchmark_out", "--energy-trace", "--energy-powercap", "--seed"]
)
def test_an_empty_value_turns_nothing_off(bench, option):
    assert f"{option} has no value" in bench("--list", option, "", code=2).stderr


@pytest.mark.parametrize("option", ["--tolerance", "--energy-tolerance"])
def test_a_bare_fraction_is_refused_with_both_spellings(bench, option):
    said = bench(f"Flops --list {option}=0.5", code=2).stderr
    assert "0.5%" in said and "50%" in said
    for clear in "0.5%", "5", "0":
        bench(f"Flops --list {option}={clear}")


def test_a_bad_variable_of_kokkos_exits_2(bench):
    assert "Kokkos could not" in bench("--list", env={"KOKKOS_NUM_THREADS": "abc"}, code=2).stderr


@pytest.mark.parametrize(
    "words",
    [
        "{}",
        "Stream op={}",
        "Gather matrix={}",
        "--expect={}",
        "--suite={}",
        "--{}",
        "--seed={}",
        "--v={}",
    ],
)
def test_a_message_holds_no_control_character(bench, words):
    error = bench("", *words.format("a\x1b[2J\x07\u009b").split(" "), code=2).stderr
    assert "\\x1b[2" in error
    assert error.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("pattern", "limit"),
    [
        ("(" * 30_000 + "a" + ")" * 30_000, "nested"),
        ("a" * 70_000, "65536 characters"),
        ("((a?b?){9999}){9999}" * 9, "limit of a filter"),
    ],
    ids=["deep", "long", "counts"],
)
def test_a_filter_has_limits(bench, pattern, limit):
    assert limit in bench("--list", f"--benchmark_filter={pattern}", code=2).stderr


@pytest.mark.parametrize("pattern", ["\\b" * 300, "a?" * 3_000, "(" * 30 + "a" + "+)" * 30])
def test_a_filter_with_many_operators_ends(bench, pattern):
    assert "Stream" in bench("--list Stream", f"--benchmark_filter={pattern}").stdout


def test_a_filter_takes_both_spellings_of_a_digit(bench):
    for digit in r"\d", "[[:digit:]]":
        listed = bench(f"--benchmark_list_tests Stream copy 8,64 --benchmark_filter=size:{digit}/")
        assert listed.stdout.split() == ["Stream/op:copy/size:8/S:2/variant:tuned"]


def test_a_filter_can_name_a_thousand_cases(bench):
    sweep = "--benchmark_list_tests Stream copy 8..16000+8"
    names = bench(sweep).stdout.split()[::2]
    assert bench(sweep, f"--benchmark_filter=^({'|'.join(names)})$").stdout.split() == names


def test_a_name_has_a_limit(bench):
    line = "--list --benchmark_filter=(a|c)*b$ Pattern pattern=0"
    assert "aab" in bench(line, f"name={'a' * 4095}b").stdout
    assert "limit of 4096" in bench(line, f"name={'a' * 30_000}b", code=2).stderr
