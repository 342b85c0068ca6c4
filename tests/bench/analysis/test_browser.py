"""One page, which Chromium opens once for all these tests."""

import json

import pytest
from browser import browse
from made_up import H100, case, cluster, failed, skipped

from memstrata.report import cli

MARKUP = "<img src=x onerror=document.title='ran'> & $x$"


def with_problems():
    document = cluster()
    document["context"] |= {"date": MARKUP, "device_name": MARKUP, "complete": False}
    document["benchmarks"] += case(f"New/file:{MARKUP}", 1, label=MARKUP, throttled=1)
    document["benchmarks"] += failed("Bad", MARKUP) + skipped("Absent", "no GPU here")
    return document


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("page")


@pytest.fixture(scope="module")
def found(folder):
    page, problems = folder / "page.html", folder / "a.json"
    problems.write_text(json.dumps(with_problems()))
    assert cli.main([str(H100), str(problems), f"--output={page}", f"--plots={folder}"]) == 0
    return browse(page)


def test_the_page_opens_offline_and_saves_every_plot(found, folder):
    names = sorted(path.stem for path in folder.glob("*.svg"))
    assert len(found["widths"]) == len(names) >= 10 and min(found["widths"]) > 300
    assert all(link.startswith(("data:", "#")) for link in found["links"])
    assert found["overflow"] <= 0
    assert found["text"].index("pJ/B") < found["text"].index("Save as")
    for ending, start in ((".png", "data:image/png"), (".svg", "data:image/svg")):
        saved = [entry for entry in found["saved"] if entry[0].endswith(ending)]
        assert sorted(name.removesuffix(ending) for name, _, _ in saved) == names
        assert all(data.startswith(start) and size > 3000 for _, data, size in saved)


def test_the_index_leads_to_every_plot(found, folder):
    assert all(found["targets"])
    assert {path.stem for path in folder.glob("*.svg")} <= set(found["targets"])


def test_tables_fit_a_phone_and_stay_tables_in_a_wide_window(found):
    assert (found["clipped"], found["stackedWhenWide"]) == ([], 0)


def test_problems_are_visible_and_users_text_stays_text(found):
    assert found["title"] == "memstrata: format-1, a" and all(found["widths"])
    for words in (
        f"failed Bad: {MARKUP}",
        f"New/file:{MARKUP} throttled",
        "1 case skipped: no GPU here",
        "The run was interrupted",
        "host 5\tGPU\toutlier: 50.00 GB/s; the median is 100.0 GB/s",
        "host 3\tGPU\tsilent: no answer",
    ):
        assert words in found["text"]
