import re
import tomllib

import pytest

from agents.config import parse_config
from docs.write_reference import DOCS, pages

MANUAL = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def test_the_generated_pages_are_up_to_date():
    assert {path: path.read_text("utf-8") for path in pages()} == pages(), "run `make docs`"


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_links_lead_to_files_and_configurations_load(page, monkeypatch):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
    for block in blocks(page, "toml"):
        monkeypatch.setenv("PATTERNSTREAM_KAFKA__PASSWORD", "secret" if "SASL" in block else "")
        assert parse_config(tomllib.loads(block)).streams
