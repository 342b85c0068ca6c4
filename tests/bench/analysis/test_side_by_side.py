"""Several machines in the report, and what it saves for a paper."""

import csv
import io
import json
import re

import pytest
from made_up import CPU, GPU, H100, case, failed, gather, in_dram, result
from matplotlib.colors import to_hex

from memstrata.report import exports, page
from memstrata.report.latex import escaped
from memstrata.report.machines import contrasts
from memstrata.report.plots import paper
from memstrata.report.plots.canvas import export
from memstrata.units import rounded

TRIAD = "Stream/op:triad/size:{}/S:2/variant:tuned"


def flops(value, **fields):
    return case("Flops/S:2", value, figure="flops_per_second", **fields)


def two_machines():
    return (
        result(in_dram(TRIAD.format(2**31), 3e12, peak_fraction=0.9), **GPU),
        result(in_dram(TRIAD.format(2**28), 7e9, peak_fraction=0.1), **CPU),
    )


def machine_table(report):
    return list(csv.DictReader(io.StringIO(exports.tables(report)["machines.csv"])))


def test_each_later_run_has_its_ratio_to_the_first(load):
    runs = [result(flops(value)) for value in (4e12, 5e12, 1e12)] + [result(failed("Flops/S:2"))]
    table = page.render(load(*runs), []).partition("</table>")[0]
    assert re.findall(r">(\w / \w)</th>", table) == ["b / a", "c / a", "d / a"]
    assert re.findall(r'ratio">(.*?)<', table) == ["1.250", "0.2500", "–"]


@pytest.mark.parametrize(
    ("values", "words"),
    [((344.1, 346.1), "344 ns against 346 ns"), ((344.1, 344.3), "344.1 ns against 344.3 ns")],
)
def test_a_sentence_has_the_digits_that_tell_its_values_apart(load, values, words):
    name = "Latency/level:dram/size:1024"
    runs = [result(case(name, value, figure="latency_ns")) for value in values]
    assert words in contrasts(load(*runs))[0]


def test_a_share_of_the_peak_says_which_bytes_it_counts(load):
    reused = gather("tuned", 14e12, dram_bytes_per_second=3e12, peak_fraction=0.9)
    triad = in_dram(TRIAD.format(2**31), 2e12, peak_fraction=0.6)
    text = page.render(load(result(reused, triad)), [])
    assert re.findall(r'([\d.]+)%<div class="quiet">(.*?)<', text) == [
        ("90.0", "3000 GB/s in DRAM")
    ]
    assert "counts each byte of its data once" in text


def test_portability_is_the_harmonic_mean_of_the_shares(load):
    report = load(*two_machines())
    (row,) = machine_table(report)
    columns = "a", "a % of limit", "b", "b % of limit", "portability %"
    assert [float(row[column]) for column in columns] == pytest.approx([3000, 90, 7, 10, 18])
    assert row["notes"] == "a: size=2 GiB; b: size=256 MiB"
    speed, portability = contrasts(report)
    assert (
        "a is 429 times as fast as b: 3,000 GB/s against 7.00 GB/s, each at its own size" in speed
    )
    assert "portability is 18.0% (Stream triad, S=2, tuned)" in portability
    table = page.render(report, []).partition('class="machines"')[2].partition("</table>")[0]
    assert re.findall(r"([\d.]+)%", table) == ["90.0", "10.0", "18.0"] and "size=256 MiB" in table


@pytest.mark.parametrize(
    "third",
    [flops(1), flops(9, peak_fraction=1.5, above_peak=1), failed("Flops/S:2"), case("Other", 1)],
    ids=["no limit", "above the limit", "failed", "absent"],
)
def test_an_unknown_share_gives_no_portability(load, third):
    known = [result(flops(1, peak_fraction=0.5), device_name=name) for name in "xy"]
    (row,) = machine_table(load(*known, result(third, **CPU)))
    assert (row["a % of limit"], row["c % of limit"], row["portability %"]) == ("50.0", "", "")


def test_a_lower_latency_is_the_faster_one(load):
    def chase(ns, **context):
        return result(case("Latency/level:dram/size:9", ns, figure="latency_ns"), **context)

    report = load(chase(340), chase(85, **CPU))
    speed, portability = contrasts(report)
    assert "b is 4.00 times as fast as a: 85.0 ns against 340 ns." in speed
    assert "no limit is known for a, b" in portability


def test_a_page_opens_with_a_few_rounded_sentences(load):
    text = page.render(load(json.loads(H100.read_text())), [])
    opening, more = (re.findall("<li>(.*)</li>", part) for part in text.split("<details")[:2])
    assert len(opening) == 4 and more
    ratios = re.findall(r"([\d.,]+) times", " ".join(opening + more))
    assert ratios and all(len(re.sub(r"\D", "", text).strip("0")) <= 3 for text in ratios)
    assert [rounded(n) for n in (272837, 9.96, 0.3456)] == ["272,837", "9.96", "0.346"]


def test_a_variant_and_a_level_keep_their_colours(load):
    def run(variants, levels):
        reads = [
            f"Bandwidth/level:{level}/size:{n}/op:read" for level in levels for n in (1024, 2048)
        ]
        fields = {"flops_per_second": 1e9, "label": "mine"}
        gathers = [gather(v, 1e9, D=D, **fields) for v in variants for D in (1, 2, 4)]
        return result(*gathers, *(case(name, 5e9) for name in reads))

    colours = {}
    for document in run(["plain", "tuned"], ["l1", "l2"]), run(["tuned", "spmv"], ["l2", "l3"]):
        for plot in page.draw(load(document)):
            axes = plot.figure.axes[-1]
            if legend := axes.get_legend():
                keys = zip(legend.get_texts(), legend.get_lines(), strict=True)
                found = [(text.get_text().split(",")[0], line.get_color()) for text, line in keys]
            else:
                bars = zip(axes.get_yticklabels(), axes.patches, strict=True)
                found = [(text.get_text().split()[-1], bar.get_facecolor()) for text, bar in bars]
            for word, colour in found:
                colours.setdefault(word.lower(), []).append(to_hex(colour))
    assert (len(colours["tuned"]), len(colours["l2"])) == (10, 4)
    distinct = [set(colours[word]) for word in ("plain", "tuned", "spmv", "l1", "l2", "l3")]
    assert all(len(own) == 1 for own in distinct) and len(set.union(*distinct)) == 6


def test_files_for_a_paper_have_the_width_and_the_cases_asked_for(report, save, tmp_path):
    document = result(gather("tuned", 4e9, flops_per_second=1e9), flops(6e9), case("Other", 1))
    options = "--plots=out --plot-format=pdf --plot-width=88.9mm --tables=out --filter=Gather"
    assert report(save("a.json", document), "-o", "page.html", *options.split()) == ""
    plots = {path.stem: path.read_bytes() for path in (tmp_path / "out").glob("*.pdf")}
    assert set(plots) == {"gather-cases", "roofline"}  # whose roof the filter left out
    for content in plots.values():
        width = re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", content)[1]
        assert float(width) == pytest.approx(3.5 * 72) and b"/Type3" not in content
    for name in "machines.tex", "machines.csv", "cases.csv", "../page.html":
        text = (tmp_path / "out" / name).read_text(encoding="utf-8")
        assert "Gather" in text and "Other" not in text


def test_nothing_is_cut_off_or_overlaps_in_a_narrow_column(load):
    plots = {plot.name: plot for plot in page.draw(load(json.loads(H100.read_text())))}
    for name in "latency", "roofline", "phases-matmul", "service-splits":
        figure = plots[name].figure
        bounds = paper.fit(figure, 3.3)
        assert bounds.width == pytest.approx(3.3), name
        assert b"<svg" in export(figure, "svg", bounds)
        boxes = [part.get_tightbbox().padded(-1) for part in (*figure.axes, *figure.legends)]
        assert all(box.count_overlaps(boxes) == 1 for box in boxes), name


@pytest.mark.parametrize("width", ["3", "1in", "nanin"])
def test_a_bad_width_is_refused(report, width):
    assert "--plot-width" in report("a", "-ob", "--plots=c", "--plot-width", width, code=2)


def test_no_table_replaces_a_result(report, save, tmp_path):
    path = save("levels.csv", result(failed("A")))
    assert "would replace" in report(path, "-o", "page.html", "--tables=.", code=2)
    assert not (tmp_path / "machines.csv").exists()


def test_a_table_for_a_paper_says_what_its_flags_mean(load):
    read = case("Bandwidth/level:dram/size:1024/op:read", 1e9, energy_throttled=1, disturbed=1)
    report = load(result(read))
    tables = exports.tables(report)
    for latex in tables["machines.tex"], tables["levels.tex"]:
        assert re.findall(r"\\textit\{(.*)\}: ", latex) == ["disturbed", r"energy\_throttled"]
        assert "held the clock down while energy was measured." in latex


def test_users_text_stays_text_in_tables(load):
    text = r"\input{x} 5% $a_b^^M & #1 ~ <|> --"
    assert escaped(text) == (
        r"\textbackslash{}input\{x\} 5\% \$a\_b\textasciicircum{}\textasciicircum{}M \& \#1 "
        r"\textasciitilde{} \textless{}\textbar{}\textgreater{} -{}-"
    )
    report = load(
        result(case("A", 1), case("[x", 1, label=text), case("=B", 1), device_name="a\nb")
    )
    tables = exports.tables(report)
    latex = tables["machines.tex"]
    assert "\n{[}x " + escaped(text) in latex
    assert latex.splitlines()[1].startswith(r"\begin{tabular}")
    assert [row["case"] for row in machine_table(report)] == ["A", f"[x {text}", "'=B"]
