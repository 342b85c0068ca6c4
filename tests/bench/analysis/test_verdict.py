import math
import random
import statistics

import pytest
from made_up import case, failed, result, skipped
from scipy import stats

from memstrata.compare.verdict import Rules, judge


@pytest.fixture
def verdicts(load):
    def between(before, after, tolerance=0.05, noise=None):
        a, b = load(result(before), result(after))
        return [judge(a.cases[name], b.cases[name], Rules(tolerance, noise)) for name in a.cases]

    return between


@pytest.mark.parametrize(
    ("figure", "before", "after", "expected"),
    [
        ("bytes_per_second", [99, 100, 101], [119, 120, 121], "faster"),
        ("bytes_per_second", [99, 100, 101], [79, 80, 81], "slower"),
        ("latency_ns", [99, 100, 101], [119, 120, 121], "slower"),
        ("overall_seconds", [99, 100, 101], [79, 80, 81], "faster"),
        ("pj_per_byte", [99, 100, 101], [79, 80, 81], "better"),
        ("utilization", [0.9, 0.9], [0.7, 0.7], "worse"),
        ("bytes_per_second", [100, 100.1, 99.9], [98, 98.1, 97.9], "same"),
        ("bytes_per_second", [70, 100, 130], [50, 80, 110], "too few repetitions to tell"),
        ("bytes_per_second", [70, 100, 130], [70, 100, 130], "too few repetitions to tell"),
        ("bytes_per_second", [100], [50], "too few repetitions to tell"),
        ("bytes_per_second", [99, 100, 101], [50], "too few repetitions to tell"),
        ("bytes_per_second", [100], [0], "not comparable"),
    ],
)
def test_verdicts(verdicts, figure, before, after, expected):
    (one,) = verdicts(case("A", *before, figure=figure), case("A", *after, figure=figure))
    assert one.verdict.value == expected


def test_more_repetitions_do_not_hide_the_noise_between_runs(verdicts):
    samples = [99, 101] * 50
    (one,) = verdicts(case("A", *samples), case("A", *samples))
    deviation = math.sqrt(2) * statistics.stdev(samples) / 100
    assert one.interval[1] == pytest.approx(math.exp(stats.t.ppf(0.975, 198) * deviation))


@pytest.mark.parametrize(("figure", "after"), [("bytes_per_second", 50), ("latency_ns", 200)])
@pytest.mark.parametrize(
    ("waiting", "verdict"), [(0.5, "too few repetitions to tell"), (0.2, "slower")]
)
def test_waiting_for_a_core_excuses_that_share(verdicts, figure, after, waiting, verdict):
    disturbed = case("A", after, after, figure=figure, core_wait_fraction=waiting)
    (one,) = verdicts(case("A", 100, 100, figure=figure), disturbed)
    assert one.verdict.value == verdict


def test_noise_alone_is_rarely_a_change(verdicts):
    noise = random.Random(1)

    def run():
        # Each case's repetitions share a level of their own, as they share their buffers.
        levels = (noise.gauss(100, 4) for _ in range(1000))
        samples = ([noise.gauss(level, 5) for _ in range(5)] for level in levels)
        return [row for n, values in enumerate(samples) for row in case(f"A/n:{n}", *values)]

    found = verdicts(run(), run())
    assert sum(one.verdict.value in ("faster", "slower") for one in found) <= 5
    assert 930 <= sum(one.interval[0] <= 1 <= one.interval[1] for one in found) <= 980


def test_an_assumed_noise_judges_single_runs(verdicts):
    (one,) = verdicts(case("A", 100), case("A", 50), noise=0.01)
    assert one.verdict.value == "slower"
    assert one.interval[1] == pytest.approx(0.5 * math.exp(1.96 * 0.01 * 2**0.5), rel=1e-4)


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (failed("A"), "failed"),
        (skipped("A"), "not comparable"),
        (case("A", 900, 900, above_peak=1), "not comparable"),
        (case("A", 900, 900, figure="items_per_second"), "not comparable"),
    ],
)
def test_a_case_without_a_sound_figure_is_never_faster(verdicts, after, expected):
    (one,) = verdicts(case("A", 100, 100), after)
    assert (one.verdict.value, one.interval) == (expected, None)
