"""Checks the text of the manual. Nothing here starts bench, so nothing needs a GPU."""

import re
from pathlib import Path

import pytest
from manual import NEEDS, PAGES, blocks_of
from support import SOURCE, run

CODE = ".ci", "allocator", "bench", "cmake", "core", "examples", "kernels", "run", "spack", "tests"


def prose(page: Path) -> str:
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors(page: Path) -> set[str]:
    """Returns the anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link: str, page: Path) -> bool:
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES)
def test_every_link_resolves_in_the_installed_manual(installed: Path, page: str) -> None:
    path = installed / "share/memstrata" / page
    links = re.findall(r"\]\((?!https?:)([^)]*)\)", prose(path))
    assert [link for link in links if not resolves(link, path)] == []


def test_the_readme_links_to_every_page() -> None:
    linked = set(re.findall(r"\]\((docs/[\w-]+\.md)", prose(SOURCE / "README.md")))
    assert linked == {page for page in PAGES if page.startswith("docs/")}


def test_every_page_that_the_code_names_exists() -> None:
    found = run("grep", "-rIEoh", r"docs/[a-z/-]+\.md(#[a-z-]+)?", *CODE, cwd=SOURCE).stdout
    assert [link for link in set(found.split()) if not resolves(link, SOURCE / "README.md")] == []


@pytest.mark.parametrize("page", PAGES)
def test_every_block_has_valid_syntax_and_a_known_mark(page: str) -> None:
    for block in blocks_of(page):
        assert block.need in ("", *NEEDS), block.place
        run("bash", "-n", "-c", block.commands)


@pytest.mark.parametrize("page", PAGES)
def test_every_block_names_its_language(page: str) -> None:
    """A block of commands without a language would never be run."""
    fences = re.findall(r"^ *```(.*)", (SOURCE / page).read_text(encoding="utf-8"), re.M)
    assert "" not in fences[::2]
