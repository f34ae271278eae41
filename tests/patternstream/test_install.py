"""The package works outside the checkout. The dependencies are borrowed from this environment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

PACKAGES = ("agents", "pipeline", "patternstream")
OWN_MODULES = """
import agents, pipeline, patternstream.agents.worker, patternstream.pipeline.limits as limits
print(agents.OWNER, pipeline.OWNER, limits.__file__)
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture
def checkout(tmp_path, pytestconfig):
    """A copy of the working tree, so that a build leaves nothing in this one."""
    folder, root = tmp_path / "checkout", pytestconfig.rootpath
    for name in PACKAGES:
        shutil.copytree(
            root / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(root / name, folder)
    return folder


def install_beside_users_modules(requirement, checkout):
    site, project = checkout.parent / "site", checkout.parent / "project"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target", site, requirement)
    assert {each.name for each in site.iterdir() if each.suffix != ".dist-info"} == {"patternstream", "bin"}
    sources = {
        Path(folder, name).relative_to(checkout)
        for folder, _, names in os.walk(checkout / "patternstream", followlinks=True)
        for name in names
    }
    assert {each.relative_to(site) for each in site.glob("patternstream/**/*.*")} == sources

    project.mkdir()
    for name in ("agents", "pipeline"):
        (project / f"{name}.py").write_text("OWNER = 'user'")
    options = {"cwd": project, "env": os.environ | {"PYTHONPATH": str(site)}}
    printed = run(sys.executable, "-c", OWN_MODULES, **options).stdout
    assert printed == f"user user {site}/patternstream/pipeline/limits.py\n"
    return options


def test_it_mines_and_draws_from_the_wheel_that_the_sdist_gives(checkout):
    run(sys.executable, "-m", "build", checkout)  # which builds the wheel from the sdist
    options = install_beside_users_modules(*checkout.glob("dist/*.whl"), checkout)
    (options["cwd"] / "a.dat").write_text("1 2\n" * 10)
    done = run(
        sys.executable, "-m", "patternstream", "itemsets", "a.dat", "--top=0", "--html=a.html", **options
    )
    assert (
        "compiling" in done.stderr and "1 is in 100.00% of baskets" in (options["cwd"] / "a.html").read_text()
    )


def test_it_installs_from_a_git_url(checkout):
    git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "all"]):
        run(*git, *arguments)
    install_beside_users_modules(f"git+{checkout.as_uri()}", checkout)
