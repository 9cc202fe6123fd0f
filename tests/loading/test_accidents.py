import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).with_name("crashing.py")


def outcomes(*command):
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    print(finished.stdout)
    return json.loads(finished.stdout)


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_killed_load_leaves_the_old_or_the_new_totals(tmp_path):
    kills = int(os.environ.get("CUBEMINE_TEST_KILLS", "4"))
    found = outcomes(sys.executable, SCRIPT, "kill", tmp_path, str(kills))
    assert sum(count for outcome, count in found.items() if "totals" in outcome) == kills


def test_a_full_disk_leaves_the_old_or_the_new_totals(tmp_path):
    on_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    on_small_disk += ['mount -t tmpfs -o size=64m tmpfs "$0" && exec "$@"', tmp_path]
    if (
        not shutil.which("unshare")
        or subprocess.run([*on_small_disk, "true"], capture_output=True).returncode
    ):
        pytest.skip("cannot mount a small private disk here")
    found = outcomes(*on_small_disk, sys.executable, SCRIPT, "fill", tmp_path, "6")
    assert {"auto: refused", "copy: refused"} <= {outcome.split(",")[0] for outcome in found}
