"""The package works outside the checkout. The dependencies are borrowed from this environment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.deployment import COMMAND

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


def test_a_second_run_compiles_nothing_even_where_the_install_cannot_be_written(tmp_path):
    for package in ("pipeline", "agents", "patternstream"):
        shutil.copytree(
            ROOT / package, tmp_path / "site" / package, ignore=shutil.ignore_patterns("__pycache__")
        )
    for module in list(tmp_path.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()  # a file in the folder's way stops even root
    (tmp_path / "a.dat").write_text("1 2\n")
    environment = os.environ | {
        "PYTHONPATH": str(tmp_path / "site"),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    command = [*COMMAND, "itemsets", "a.dat"]
    first, second = (
        subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert "compiling" in first.stderr and second.stderr == "" and first.stdout == second.stdout
