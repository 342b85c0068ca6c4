import html
import json
import re
import shutil
import subprocess

import pytest
from made_up import H100, case, cluster, failed, result, skipped

SMALL = result(case("Stream/op:copy", 1e9))
MARKUP = "<img src=x onerror=document.title='ran'> & $x$"

# Appended to the page. It presses every button, and writes down what a user would get.
INSPECTION = """<script>addEventListener("load", () => {
  const saved = [];
  HTMLAnchorElement.prototype.click = function () {
    saved.push([this.download, this.href.slice(0, 30), this.href.length]);
  };
  document.querySelectorAll("button").forEach(button => button.click());
  document.body.textContent = "FOUND" + JSON.stringify({
    saved, title: document.title, text: document.body.innerText,
    widths: [...document.images].map(image => image.naturalWidth),
    links: [...document.querySelectorAll("[src],[href]")].map(
      one => (one.getAttribute("src") ?? one.getAttribute("href")).slice(0, 5)),
    overflow: document.documentElement.scrollWidth - innerWidth,
  }) + "END";
})</script>"""


@pytest.fixture
def browse(tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")

    def inspect(page):
        page.write_bytes(page.read_bytes() + INSPECTION.encode())
        command = [chromium, "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"]
        command += [f"--user-data-dir={tmp_path / 'profile'}", "--window-size=600,900"]
        command += ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
        done = subprocess.run([*command, page.as_uri()], capture_output=True, timeout=300)
        found = re.search("FOUND({.*})END", done.stdout.decode())
        assert found, done.stderr
        return json.loads(html.unescape(found[1]))

    return inspect


def test_the_page_opens_offline_and_saves_every_plot(report, browse, tmp_path):
    report(H100, "-o", "page.html", "--plots", "plots")
    found = browse(tmp_path / "page.html")
    names = sorted(path.stem for path in (tmp_path / "plots").glob("*.svg"))
    assert len(found["widths"]) == len(names) >= 10 and min(found["widths"]) > 300
    assert all(link.startswith(("data:", "#")) for link in found["links"])
    assert found["overflow"] <= 0
    assert found["text"].index("pJ/B") < found["text"].index("Save as")
    for ending, start in ((".png", "data:image/png"), (".svg", "data:image/svg")):
        saved = [entry for entry in found["saved"] if entry[0].endswith(ending)]
        assert sorted(name.removesuffix(ending) for name, _, _ in saved) == names
        assert all(data.startswith(start) and size > 3000 for _, data, size in saved)


def test_problems_are_visible_and_users_text_stays_text(report, browse, save, tmp_path):
    document = cluster()
    document["context"] |= {"host_name": MARKUP, "device_name": MARKUP, "complete": False}
    document["benchmarks"] += case(f"New/file:{MARKUP}", 1, label=MARKUP, throttled=1)
    document["benchmarks"] += failed("Bad", MARKUP) + skipped("Absent", "no GPU here")
    report(save("a.json", document), "-o", "page.html")
    found = browse(tmp_path / "page.html")
    assert found["title"] == "memstrata: a" and all(found["widths"])
    for words in (
        f"failed Bad: {MARKUP}",
        f"New/file:{MARKUP} throttled",
        "1 case skipped: no GPU here",
        "The run was interrupted",
        "node3\tGPU\toutlier: 50.00 GB/s; the median is 100.0 GB/s",
        "node1\tGPU\tsilent: no answer",
    ):
        assert words in found["text"]


def test_plots_are_saved_as_png_under_harmless_names(report, save, tmp_path):
    document = result(case("A b/n:1", 1), case("A.b/n:1", 1))
    report(save("a.json", document), "-o", "new/page.html", "--plots=new", "--plot-format=png")
    starts = {path.name: path.read_bytes()[:4] for path in (tmp_path / "new").glob("*.png")}
    assert starts == {"a-b-cases.png": b"\x89PNG", "a-b-cases_2.png": b"\x89PNG"}


def test_a_run_without_figures_still_gives_a_page(report, save, tmp_path):
    report(save("a.json", result(failed("Gather/D:1"))), "-o", "page.html")
    assert "No case has a figure" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_traces_are_sought_beside_the_result_and_missed_aloud(report, save, tmp_path):
    path = save("copy/a.json", result(case("A", 1, watts=3), energy_trace="/gone/traces"))
    assert "give --traces" in report(path, "-o", "page.html").stderr
    (path.parent / "traces").mkdir()
    (path.parent / "traces/A_case.csv").write_text("seconds,joules,watts,in_window\n0,0,3,1\n")
    assert report(path, "-o", "page.html").stderr == ""
    assert 'id="power"' in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.json none.json -o page.html", "cannot read none.json: No such file"),
        ("a.json -o none/page.html", "cannot write none/page.html: No such file"),
        ("a.json -o .", "Is a directory"),
        ("a.json -o a.json", "would replace"),
        ("a.json -o b.json", "the name of a result"),
        ("a.json -o page.html --plots a.json", "cannot write a.json"),
        ("a.json -o page.html --traces .", "holds no trace"),
        ("a.json " * 9 + "-o page.html", "at most 8"),
    ],
)
def test_a_refused_run_loses_nothing(report, save, tmp_path, arguments, cause):
    save("a.json", SMALL)
    (tmp_path / "page.html").write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in report(*arguments.split(), code=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
