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
        ("Stream copy 64 2 tuned 5", "one value too many"),
        ("VectorAdd block=1025", "1 to 1024 or auto"),
        ("--suite=quik", "quick"),
        ("--suite=quick Stream op=copy", "either"),
        ("--flush-cach", "did you mean --flush-cache?"),
        ("--benchmark_filter=Nothing", "matches no case"),
        ("--benchmark_filter=(", "regular expression"),
        ("--benchmark_repetitions=0", "1 to 10000"),
        ("--benchmark_min_time=soon", "number"),
        ("--benchmark_out= Stream", "no value"),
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
