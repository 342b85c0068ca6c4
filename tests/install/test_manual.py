"""Runs the manual's commands with the installed programs. manual.py lists the marks of a block."""

import pytest
from manual import PAGES, Reader, blocks_of, is_run, needs_analysis
from support import cached

# Each page must print these texts, so that a command which does nothing cannot pass.
PRINTS = {
    "README.md": ["\nVerdict\n", "2 suspects", "in common", "One scatter over one copy"],
    "docs/nodes.md": ["\nVerdict\n", "Soak of", "among 1 host", "2 suspects among 12 hosts"],
    "docs/predict.md": ["Predicted, not measured", "One SpMV over one copy", "median error"],
    "docs/profile.md": ["step/weigh"],
    "examples/solver/README.md": ["The solutions agree"],
}
# Each page must write these files, with this in them.
WRITES = {
    "docs/compare.md": {
        "report.html": b"H100",
        "paper/machines.tex": b"tabular",
        "paper/gather-cases.pdf": b"%PDF",
    },
    "docs/install.md": {"examples/results/h100.json": b"H100"},
    "docs/meshes.md": {"advice.html": b"Advice for gather", "renumbered.mtx": b"\n512 512 10648\n"},
    "docs/nodes.md": {"accept.json": b'"verdict"', "fleet.html": b"<html"},
}


@pytest.mark.parametrize("page", [page for page in PAGES if any(map(is_run, blocks_of(page)))])
def test_the_commands_of_a_page_work(reader: Reader, page: str) -> None:
    if needs_analysis(page) and cached("MEMSTRATA_ANALYSIS") != "ON":
        pytest.skip("this build has no analysis")
    printed = reader.follow(page)
    for text in PRINTS.get(page, []):
        assert text in printed
    for name, contents in WRITES.get(page, {}).items():
        assert contents in (reader.folder(page) / name).read_bytes()


@pytest.mark.parametrize("need", ["gpu", "mpi", "threads", "gmsh"])
def test_the_blocks_with_a_need_have_been_run(need: str) -> None:
    """Puts the blocks that this machine could not run into the list of skips."""
    blocks = [block for page in PAGES for block in blocks_of(page) if block.need == need]
    assert blocks
    if not all(map(is_run, blocks)):
        pytest.skip(f"the manual's commands that need {need} do not run in this build")
