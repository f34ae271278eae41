import os
import shutil

import pytest


@pytest.fixture(scope="session")
def deploy_tools():
    missing = [name for name in ("prometheus", "promtool", "docker-compose") if not shutil.which(name)]
    if missing and os.environ.get("CI") == "true":
        pytest.fail(f"CI must have {', '.join(missing)}", pytrace=False)
    if missing:
        pytest.skip(f"needs {', '.join(missing)} on the PATH")
