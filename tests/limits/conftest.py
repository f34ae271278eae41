from contextlib import closing

import pytest

from tests.limits.capped import Capped
from tests.limits.jobs import warm_up


@pytest.fixture(scope="session")
def capped():
    with closing(Capped(warm_up)) as process:
        yield process
