"""The manual's examples, each page in a copy of the demo's folder.

Every `console` and `python` block runs, but for those after `<!-- not run -->`. Output that a page shows must
be what the command prints, with `...` for lines left out.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from support import PAGES, ROOT, public_data

import cubemine
from cubemine import demo, mining
from cubemine.warehouse.access import Warehouse

BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```(console|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
ADDED = re.compile(r"<!-- added to the model -->\n```yaml\n(.*?)^```", re.MULTILINE | re.DOTALL)
TELCO = "Telco-Customer-Churn.csv"
LEARNERS = ("train", "predict", "churn", "movement")
"""Their figures move with each release of scikit-learn, so they only have to run."""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples") / "cubemine-demo"
    demo.write(folder)
    cubemine.load(folder / "cubemine.yaml")
    Warehouse.release_all()
    return folder


def commands(block):
    """Each command, with the output that is shown for it."""
    if not block.startswith("$ "):
        return [(line, "") for line in block.splitlines() if line]
    return [tuple(piece.split("\n", 1)) for piece in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]


def check_command(project, command, shown):
    program, *words = shlex.split(command, comments=True)
    if program == "cd":
        return os.chdir(words[0])
    if program != "cubemine":
        return subprocess.run(command, shell=True, check=True)
    run = project.cli(*words)
    printed = [timeless(line) for line in (run.out + run.err).splitlines()]
    assert run.code == shown.startswith("error:"), f"{command}\n{run.err}"
    expected = [] if words[0] in LEARNERS else shown.splitlines()
    absent = [line for line in expected if line.strip(". ") and timeless(line) not in printed]
    assert not absent, f"$ {command}\n{run.out}{run.err}"
    return None


def timeless(line):
    return re.sub(r" in [\d.]+ s\b", "", line).rstrip()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.stem
)
def test_examples_run_and_print_what_the_page_shows(page, original, project):
    text = page.read_text()
    os.chdir(shutil.copytree(original, project.folder / original.name))
    if TELCO in text:
        shutil.copy(public_data() / "classification" / TELCO, TELCO)
    with Path("cubemine.yaml").open("a") as model:
        model.writelines(ADDED.findall(text))
    names = {"cubemine": cubemine, "mining": mining, "pd": pd, "sales": cubemine.cube("sales.duckdb")}

    for kind, block in BLOCK.findall(text):
        if kind == "python":
            exec(compile(block, page.relative_to(ROOT), "exec"), names)
        else:
            for command, shown in commands(block):
                check_command(project, command, shown)
    Warehouse.release_all()
