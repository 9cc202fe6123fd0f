import re

import pytest
from support import PAGES, ROOT

from cubemine.cli import COMMANDS


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    return [(page.parent / path if path else page, anchor) for path, anchor in found]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), anchor


@pytest.mark.parametrize("page", PAGES[1:], ids=name_of)
def test_a_page_is_linked_from_the_readme_or_from_its_topics_page(page):
    index = ROOT / "README.md" if page.parent.name == "docs" else page.parent.with_suffix(".md")
    assert page in {target.resolve() for target, _ in links(index)}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_docs(project, command):
    run = project.cli(command, "--help")
    assert (run.code, run.err) == (0, "")
    assert any(re.search(rf"(cubemine |`){command}\b", page.read_text()) for page in PAGES)
