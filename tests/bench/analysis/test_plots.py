import itertools
import json
from xml.etree import ElementTree

import pytest
from made_up import H100, case, cluster, gather, result
from matplotlib.text import Text

from memstrata.report.page import draw
from memstrata.report.plots.canvas import export, lay_out


def plots_of(report):
    return {plot.name: plot for plot in draw(report)}


def curves(axes):
    return [
        list(zip(*line.get_data(), strict=True)) for line in axes.lines if len(line.get_xdata())
    ]


def test_layouts_are_ranked_by_their_gathers_and_not_their_padding(load):
    csr = case("Gather/S:2/matrix:a.mtx@12/copies:1", 5e9, items_per_second=2e6)
    sell = case("Gather/S:2/matrix:a.mtx@12/copies:1/layout:sell", 9e9, items_per_second=1e6)
    (axes,) = plots_of(load(result(csr, sell)))["gather-cases"].figure.axes
    assert [bar.get_width() for bar in axes.patches] == [2, 1]
    assert "sell" in axes.get_yticklabels()[1].get_text()


def sweeps():
    """What the real file lacks."""
    cases = [gather(v, 1e13 / n, D=8**n) for v in ("plain", "tuned") for n in range(1, 9)]
    cases += [gather("tuned", 1e11 * K, K=K) for K in (1, 4, 16)]
    for direction, n in itertools.product(("h2d", "d2h", "both", "d2d"), range(7)):
        cases.append(case(f"Transfer/direction:{direction}/size:{32**n}/engine:copy", 1e6 * 6**n))
    return result(*cases)


def drawn_texts(figure, monkeypatch):
    """The box of every text that reaches the image."""
    boxes, draw_text = {}, Text.draw

    def record(text, renderer):
        draw_text(text, renderer)
        if text.get_visible() and text.get_text():
            boxes[text] = text.get_window_extent(renderer).padded(-1)

    lay_out(figure)
    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.canvas.draw()
    return boxes


@pytest.mark.parametrize("copies", [1, 2])
def test_real_results_give_plots_with_labelled_axes_and_no_overlap(load, monkeypatch, copies):
    plots = plots_of(load(*[json.loads(H100.read_text())] * copies, cluster(), sweeps()))
    wanted = ["bandwidth", "latency", "roofline-a", "gather-d", "gather-k", "memory-types-matmul"]
    wanted += ["phases-matmul", "link", "alloc", "service-splits-a", "service-modes"]
    assert set(wanted) <= set(plots)
    for name, plot in plots.items():
        assert all(axes.get_xlabel() or axes.get_ylabel() for axes in plot.figure.axes), name
        boxes = drawn_texts(plot.figure, monkeypatch)
        clashes = [
            (a, b) for a, b in itertools.combinations(boxes, 2) if boxes[a].overlaps(boxes[b])
        ]
        assert boxes and not clashes, name


def test_a_line_joins_only_cases_of_one_shape_and_run(load):
    def sweep(scale):
        tuned = [gather("tuned", scale * D * 1e9, D=D, R=D) for D in (1, 2, 4)]
        return result(*tuned, gather("tuned", 77e9, D=3, K=5))

    plots = plots_of(load(sweep(1), sweep(10)))
    (axes,) = plots["gather-d"].figure.axes
    assert curves(axes) == [[(D, pytest.approx(scale * D)) for D in (1, 2, 4)] for scale in (1, 10)]
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["a", "b"]
    bars = plots["gather-cases"].figure.axes[0].patches
    assert [bar.get_width() for bar in bars] == pytest.approx([77, 77])


def test_translation_and_line_probes_get_a_panel_for_each_sweep(load):
    def chase(name, ns):
        return case(name, ns, figure="latency_ns")

    spans = [(2**20, 2), (2**22, 2), (2**24, 9)]
    strides = [(32, 8), (64, 9), (128, 2)]
    cases = [chase(f"Translation/lines:{n}/size:{x}", ns) for n in (64, 512) for x, ns in spans]
    cases += [chase(f"CacheLine/probe:line/size:4096/stride:{x}", ns) for x, ns in strides]
    plots = plots_of(load(result(*cases)))
    assert [curves(axes) for axes in plots["translation"].figure.axes] == [[spans], [spans]]
    (axes,) = plots["cache-lines"].figure.axes
    assert (axes.get_title(), curves(axes)) == ("line, 4 KiB", [strides])


def test_the_roofline_has_the_measured_roofs_and_both_intensities(load):
    report = load(
        result(
            gather("tuned", 40e9, flops_per_second=10e9, dram_bytes_per_second=20e9),
            case("Flops/S:2", 600e9, figure="flops_per_second"),
            case("Stream/op:read/size:1024", 30e9, dram_bytes_per_second=30e9),
        )
    )
    for axes, intensity in zip(plots_of(report)["roofline"].figure.axes, (0.5, 0.25), strict=True):
        slope, top, point = curves(axes)
        assert slope[0][1] / slope[0][0] == pytest.approx(30)
        assert slope[1] == top[0] == (20, 600)
        assert point == [(intensity, 10)]


def test_ranks_are_drawn_against_their_median_and_named(load):
    (axes,) = plots_of(load(cluster()))["ranks"].figure.axes
    assert [(50, 0)] in curves(axes)
    assert [(100, 2), (100, 2), (50, 2), (100, 2)] in curves(axes)
    assert {"rank 3 on host 4", "rank 1 on host 2 silent"} <= {
        text.get_text() for text in axes.texts
    }


def test_an_unknown_family_is_drawn_and_its_text_stays_text(load):
    names = [r"$\frac{$ & $x$", "<b>_y"]
    cases = [case(f"New/file:{name}", 1, figure="widgets", throttled=1) for name in names]
    svg = export(plots_of(load(result(*cases)))["new-cases"].figure, "svg")
    texts = set(ElementTree.fromstring(svg).itertext())
    assert {*names, "widgets; lower is better", "1.000  [throttled]"} <= texts


def test_what_is_left_out_of_a_plot_is_admitted(load):
    plots = plots_of(load(result(*(case(f"New/n:{n}", 1) for n in range(50)))))
    assert "first 48 of 50 cases" in plots["new-cases"].caption


def test_a_users_family_with_the_same_axes_gets_the_same_plots_apart(load):
    def sweep(family, rate):
        names = "level:any/size:{}/op:read", "direction:h2d/size:{}"
        return [
            case(f"{own}/{name.format(size)}", rate * size)
            for own, name in zip(family, names, strict=True)
            for size in (1, 2, 4)
        ]

    document = result(*sweep(["Bandwidth", "Transfer"], 1e9), *sweep(["Mine", "Rdma"], 5e9))
    found = {plot.title: curves(plot.figure.axes[0]) for plot in draw(load(document))}
    slow, fast = ([[(size, pytest.approx(rate * size)) for size in (1, 2, 4)]] for rate in (1, 5))
    assert found == {
        "Bandwidth against working set": slow,
        "Mine against working set": fast,
        "Transfer: Link bandwidth by size": slow,
        "Rdma: Link bandwidth by size": fast,
    }
