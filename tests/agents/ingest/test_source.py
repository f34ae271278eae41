from patternstream.agents.ingest.source import linger_seconds


def test_a_reader_lingers_for_each_shard_only_once_it_has_caught_up():
    assert [linger_seconds(shards, backlog=100) for shards in (1, 8, 1024)] == [0.04, 0.32, 0.5]
    assert linger_seconds(8, backlog=1_000_000) == 0.04
