import re

import pytest
from support import PAGES, ROOT

from cubemine.cli import COMMANDS


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if page.relative_to(ROOT).as_posix() not in readme] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_docs(project, command):
    run = project.cli(command, "--help")
    assert (run.code, run.err) == (0, "")
    assert any(re.search(rf"(cubemine |`){command}\b", page.read_text()) for page in PAGES)
