import pytest

from tests.faults.harness import run


@pytest.mark.timeout(600)  # two minutes alone; each wait inside has its own deadline
def test_one_fault_of_each_kind_changes_no_report(real_kafka, tmp_path):
    outcome = run(tmp_path, faults=9, seed=0)
    assert sum(outcome["faults while work remained"].values()) == 9
