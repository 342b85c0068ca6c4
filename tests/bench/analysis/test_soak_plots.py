"""The plots of a soak."""

import math

import pytest
from made_up import case, result

from memstrata.errors import InputError
from memstrata.report.page import draw, render
from memstrata.report.plots.canvas import export


def soak(*devices, interval_seconds=100):
    timelines = {"interval_seconds": interval_seconds, "devices": list(devices)}
    return result(case("Soak/part:memory/gpu:0", 1e9), soak=timelines)


def test_gpus_and_nodes_have_a_plot_each_with_the_series_that_were_read(load):
    sagging = {"memory_rate": [3e12, None, 2e12], "watts": [700, 690, 500], "errors": [1, None, 2]}
    document = soak(
        {"gpu": 0, "series": {"memory_rate": [3e12] * 3}},
        {"gpu": 5, "series": sagging},
        {"numa_node": 1, "series": {"arithmetic_rate": [1e12] * 3, "celsius": [None] * 3}},
    )
    gpus, host = draw(load(document))
    assert gpus.figure.texts[0].get_text() == "Soak of the GPUs"
    memory, power, errors = gpus.figure.axes
    assert [text.get_text() for text in errors.get_legend().get_texts()] == ["GPU 0", "GPU 5"]
    assert memory.get_xlabel() == "min"
    assert list(memory.lines[1].get_xdata()) == pytest.approx([50 / 60, 150 / 60, 250 / 60])
    assert list(memory.lines[1].get_ydata()) == pytest.approx([3000, math.nan, 2000], nan_ok=True)
    assert list(power.lines[1].get_ydata()) == [700, 690, 500]
    assert list(errors.lines[1].get_ydata()) == pytest.approx([1, math.nan, 3], nan_ok=True)
    assert [axes.get_title() for axes in host.figure.axes] == ["Arithmetic"]


def test_only_numbers_reach_the_page(load):
    series = {"watts": ["secret", 1e300, -1, 5], "secret": [1]}
    report = load(soak({"gpu": "secret", "name": "secret", "series": series}, 7))
    assert report.runs[0].timelines[0].series["watts"] == [None, None, None, 5]
    (plot,) = draw(report)
    assert b"GPU 0" in export(plot.figure, "svg") and b"secret" not in export(plot.figure, "svg")
    assert "secret" not in render(report, [])


def test_a_timeline_without_a_time_is_refused(load):
    with pytest.raises(InputError, match=r"a\.json: 'soak' needs 'interval_seconds'"):
        load(soak({"gpu": 0}, interval_seconds="1"))
