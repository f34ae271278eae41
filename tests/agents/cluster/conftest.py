from contextlib import closing

import pytest

from tests.agents.cluster.secured import SecuredKafka
from tests.agents.cluster.sites import Site


@pytest.fixture(scope="package")
def secured(real_kafka, tmp_path_factory):
    kafka = SecuredKafka(tmp_path_factory.mktemp("secured"))
    with kafka.node:
        yield kafka
        kafka.node.kill()  # its data is thrown away


@pytest.fixture
def site(secured, tmp_path):
    with closing(Site(secured, tmp_path)) as deployed:
        yield deployed
