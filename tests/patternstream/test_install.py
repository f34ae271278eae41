"""The package works outside the checkout. The dependencies are borrowed from this environment."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_demo_runs_from_a_built_wheel(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, wheel], check=True
    )
    assert (site / "patternstream/py.typed").exists()

    command = [sys.executable, site / "bin/patternstream", "demo", "--seconds", "6"]
    environment = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    assert "compiling" in done.stderr
    assert "itemsets in" in done.stdout and "patterns in" in done.stdout
    assert list(site.rglob("*.nbi"))
