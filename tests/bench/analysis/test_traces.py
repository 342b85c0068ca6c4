"""A trace is plotted only if it belongs to the result."""

import shutil
from pathlib import Path

import pytest
from made_up import RANKS, case, result

from memstrata.errors import InputError
from memstrata.report import data
from memstrata.report.page import draw

# These results of an earlier release have no run id. Each is cut down to one case and its traces.
RELEASED = Path(__file__).with_name("data")
HEAD = "seconds,joules,watts,celsius,clock_hz,throttle_reasons,in_window\n"


def trace(watts, run_id=None):
    lines = [HEAD.strip(), "0,0,200,,,,0", f"1,250,{watts},,,,1", f"2,{250 + watts},{watts},,,,1"]
    if run_id:
        lines = [f"{lines[0]},run_id", *(f"{line},{run_id}" for line in lines[1:])]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(("card", "other"), [("h100", "h200"), ("h200", "h100")])
def test_a_released_card_accepts_its_own_traces_alone(report, tmp_path, card, other):
    path = RELEASED / f"{card}.json"
    for given in [], [RELEASED / card]:
        (run,) = data.load([path], traces=given).runs
        assert (len(run.traces), run.trace_problem) == (4, "")
    error = report(path, "--traces", RELEASED / other, "-o", "page.html", code=2)
    assert "is a trace of another run than" in error and not (tmp_path / "page.html").exists()
    (tmp_path / card).symlink_to(RELEASED / other)
    assert data.load([shutil.copy(path, tmp_path)]).runs[0].traces == []


@pytest.mark.parametrize("kernel", ["all_loads", "half_loads", "waiting", "idle"])
def test_one_foreign_trace_among_the_own_is_found(tmp_path, kernel):
    shutil.copytree(RELEASED / "h100", tmp_path, dirs_exist_ok=True)
    shutil.copy(RELEASED / "h200" / f"Energy_level_l2_data_random_{kernel}.csv", tmp_path)
    with pytest.raises(InputError, match="is a trace of another run"):
        data.load([RELEASED / "h100.json"], traces=[tmp_path])


@pytest.mark.parametrize(
    ("of_result", "of_trace", "belongs"),
    [("r1", "r1", True), ("r1", "r2", False), ("r1", None, False), (None, "r1", False)],
)
def test_a_run_id_decides_even_at_equal_power(load, tmp_path, of_result, of_trace, belongs):
    (tmp_path / "A_case.csv").write_text(trace(300, of_trace))
    context = {"memstrata_run_id": of_result} if of_result else {}
    (run,) = load(result(case("A", 1, watts=300), energy_trace=".", **context)).runs
    assert (len(run.traces), "another run" in run.trace_problem) == (belongs, not belongs)


def test_the_default_search_plots_own_traces_and_reports_others(report, save, tmp_path):
    path = save("copy/a.json", result(case("A", 1, watts=3), energy_trace="/gone/traces"))

    def outcome():
        error = report(path, "-o", "page.html")
        page = (tmp_path / "page.html").read_text(encoding="utf-8")
        assert ("were not found" in page) == ("give --traces" in error) == bool(error)
        return 'id="power"' in page, error

    assert outcome() == (False, "bench-report: /gone/traces is no folder; give --traces DIR\n")
    (path.parent / "traces").mkdir()
    (path.parent / "traces/A_case.csv").write_text(trace(3.01))
    plotted, error = outcome()
    assert not plotted and "A_case.csv is a trace of another run" in error
    (path.parent / "traces/A_case.csv").write_text(trace(3))
    assert outcome() == (True, "")


@pytest.mark.parametrize(
    ("recorded", "found"),
    [
        ("traces/gpu", "traces/gpu/"),
        ("/gone/out/traces/gpu/", "traces/gpu/"),
        ("/gone/gpu", "gpu/"),
        (".", "./"),
        ("x" * 300, None),
    ],
)
def test_the_longest_ending_of_the_traces_folder_beside_the_result_wins(
    load, tmp_path, recorded, found
):
    for folder in "traces/gpu", "gpu":
        (tmp_path / folder).mkdir(parents=True)
    (run,) = load(result(case("A", 1, watts=1), energy_trace=recorded)).runs
    wanted = f"{tmp_path}/{found} holds no trace" if found else f"{recorded} is no folder"
    assert run.trace_problem.startswith(wanted)


def test_the_first_rank_and_repetition_are_drawn_and_all_are_checked(load, tmp_path):
    # The medians of the ranks are 111 W and 121 W.
    energy = case("Energy/level:l1", 9, 9, figure="pj_per_byte", watts=116)
    document = result(energy, ranks=RANKS[:3], energy_trace=".")
    for repetition, by_rank in (1, [300, 111, 100]), (2, [300, 121, 100]):
        for rank, watts in enumerate(by_rank):
            name = f"Energy_level_l1_rank{rank}_run{repetition}_all_loads.csv"
            (tmp_path / name).write_text(trace(watts))
    (plot,) = (plot for plot in draw(load(document)) if plot.name == "power")
    curves = [line.get_xydata().tolist() for line in plot.figure.axes[0].lines]
    assert curves == [[[0, 200], [1, 300], [2, 300]], [[1, 300], [2, 300]]]
    (tmp_path / "Energy_level_l1_rank1_run2_all_loads.csv").write_text(trace(122))
    assert load(document).runs[0].traces == []


def test_without_a_sensor_power_is_the_counters_slope(load, tmp_path):
    rows = "".join(f"{second},{joules},,,,,1\r\n" for second, joules in enumerate([0, 5, 5, 24]))
    (tmp_path / "A_case.csv").write_text(f"\ufeff{HEAD}{rows},,,,,,\r\n", encoding="utf-8")
    (run,) = load(result(case("A", 1, watts=8)), traces=[tmp_path]).runs
    assert run.traces[0].samples == [(3, 9.5, True)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (HEAD, "no readings"),
        (HEAD + "0,0,2", "3 cells for 7 columns"),
        (HEAD.replace(",", ";"), "between commas"),
        (HEAD + "0,0,1e308,,,,1", "watts is no number"),
        (HEAD + "1,0,2,,,,1\n1,5,2,,,,1", "does not advance"),
    ],
)
def test_a_broken_trace_is_refused(load, tmp_path, text, cause):
    (tmp_path / "A_case.csv").write_text(text)
    with pytest.raises(InputError, match=f"A_case.csv.*{cause}"):
        load(result(case("A", 1, watts=2)), traces=[tmp_path])
