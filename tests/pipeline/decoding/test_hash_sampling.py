import pytest
from scipy.stats import binomtest

from patternstream import mine_itemsets, sample_patterns
from tests.support.streams import decode_values, settings_of


@pytest.mark.parametrize("share", [0.01, 0.5])
def test_equal_records_with_no_id_are_sampled_each_by_itself(share):
    decoded, _ = decode_values([b'{"items": ["x"]}'] * 20_000 + [b"{"], settings_of(sample_share=share))
    assert binomtest(len(decoded.records), 20_000, share).pvalue > 0.001
    assert (decoded.not_sampled, len(decoded.seen.time)) == (20_000 - len(decoded.records), 20_000)
    assert len(decoded.rejections) == 1


def test_an_id_is_kept_whole_and_alike_by_kafka_and_python():
    records = [{"id": n % 5000, "items": [f"step {n // 5000}"], "ts": n} for n in range(15_000)]
    decoded, dictionary = decode_values(records, settings_of(id="id", sample_share=0.1))
    kept = len(set(dictionary.ids.names(decoded.records.id_code)))
    assert len(decoded.records) == 3 * kept and binomtest(kept, 5000, 0.1).pvalue > 0.001
    baskets, sequences = (
        mine_itemsets(records, id="id", sample_share=0.1),
        sample_patterns(records, sample_share=0.1),
    )
    assert {row.count for row in (*baskets.itemsets, *sequences.top)} == {kept}
    assert baskets.sample_share == sequences.sample_share == 0.1


def test_the_window_that_a_support_needs_is_given_before_and_after_sampling():
    reason = mine_itemsets([["x"]] * 1000, sample_share=0.1).guarantee.reason
    assert "about 9,100 baskets (91,000 before sample_share)" in reason
