"""The plots that shade cells: CPU against CPU, and memory type against size."""

import pytest
from made_up import case, result

from memstrata.errors import InputError
from memstrata.report.page import draw


def core_to_core(distance, pairs, cpus=(0, 8, 1)):
    description = {"family": "CoreToCore", "axes": {"distance": distance}, "part": "cores"}
    fields = {"figure": "latency_ns", "sampled_cpus": cpus, "pair_latencies_ns": pairs}
    return case(f"CoreToCore/distance:{distance}", 50, **description, **fields)


def panels(report, name):
    return next(plot.figure.axes for plot in draw(report) if plot.name == name)


def test_the_distances_fill_one_matrix_in_the_order_of_the_topology(load):
    cases = core_to_core("core", [[0, 8, 9]]), core_to_core("l3", [[0, 1, 40], [8, 1, 42]])
    axes = panels(load(result(*cases)), "core-to-core")[0]
    assert axes.images[0].get_array().tolist() == [[None, 9, 40], [9, None, 42], [40, 42, None]]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["0", "8", "1"]


@pytest.mark.parametrize("pair", [[0, 2, 9], [0, 8], [0, 8, "9"], [0, 8, -1], [0, 8, 1e99], 7])
def test_a_bad_pair_is_refused_by_its_key(load, pair):
    with pytest.raises(InputError, match="pair_latencies_ns"):
        load(result(core_to_core("core", [pair])))


def test_memory_types_get_a_panel_for_each_run_and_mark_the_fastest(load):
    def run(times):
        name = "MemoryType/type:{}/size:{}/workload:add"
        return result(
            *(
                case(name.format(kind, 1024 << n), seconds, figure="overall_seconds")
                for kind, row in times.items()
                for n, seconds in enumerate(row)
            )
        )

    report = load(run({"pinned": [2e-3, 3e-3], "managed": [1e-3, 12e-3]}), run({"managed": [1, 2]}))
    first, second, _ = panels(report, "memory-types-add")
    assert first.images[0].get_array().tolist() == [[2, 1], [1, 4]]
    assert second.images[0].get_array().tolist() == [[None, None], [1, 1]]
    assert {t.get_text() for t in first.texts if t.get_weight() == "bold"} == {"1.00", "3.00"}
