"""The first cases of `python -m tests.fuzz`."""

from collections import Counter

import pytest

from patternstream.pipeline.errors import FormatError
from tests.fuzz import batches, records

pytestmark = pytest.mark.slow


def outcomes_of(fuzzer, cases):
    return Counter(outcome for seed in range(cases) for outcome in fuzzer.run_case(seed))


def test_odd_and_damaged_messages_decode_as_the_oracle_says():
    outcomes = outcomes_of(records, 300)
    assert outcomes["accepted"] > 1000 and outcomes["filtered"] > 100 and len(outcomes) > 12


def test_a_damaged_entry_or_checkpoint_is_refused_or_still_well_formed():
    outcomes = outcomes_of(batches, 900)
    assert outcomes["undamaged"] and outcomes["still well formed"] > 50 and len(outcomes) > 12


def test_a_snapshot_that_has_lost_its_group_by_is_refused():
    grouped, log, _ = batches.scenario(6)
    plain = batches.scenario(2)[2][0]
    with pytest.raises(FormatError, match="grouped otherwise"):
        batches.recover(grouped, log, plain)
