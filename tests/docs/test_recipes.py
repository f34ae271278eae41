import os
import shlex
import subprocess
import sys

import pytest

from tests.docs.test_pages import DOCS, blocks


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("recipes")
    subprocess.run([sys.executable, DOCS.parent / "examples" / "write_logs.py"], cwd=made, check=True)
    return made


@pytest.mark.slow
@pytest.mark.parametrize(
    "block",
    blocks(DOCS / "recipes.md", "console") + blocks(DOCS.parent / "README.md", "console"),
    ids=lambda block: block.split("\n")[1],
)
def test_a_recipe_prints_what_it_shows(block, folder, request):
    command, shown = block.split("\n", 1)
    _, _, name, file, *flags = shlex.split(command)
    if not (folder / file).exists():
        (file,) = request.getfixturevalue("data").glob(f"*/{file}")
    printed = subprocess.check_output(
        [sys.executable, "-m", "patternstream", name, file, *flags],
        cwd=folder,
        env=os.environ | {"COLUMNS": "120"},
        encoding="utf-8",
    )
    assert shown in "".join(f"{line.rstrip()}\n" for line in printed.splitlines())
