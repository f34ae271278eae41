"""Fixtures that the whole suite shares."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    name = os.environ.get("PATTERNSTREAM_DATA")
    if not name:
        pytest.skip("set PATTERNSTREAM_DATA to the folder of public data sets")
    folder = Path(name).resolve()
    if not folder.is_dir():
        pytest.fail(f"PATTERNSTREAM_DATA names {folder}, which is not a folder", pytrace=False)
    return folder
