"""Compiles every kernel that a worker may need, whatever its streams. The image runs this as it is built."""

from patternstream.pipeline.settings import ItemsetSettings, SequenceSettings
from patternstream.pipeline.warm_up import warm_up

STREAMS = (
    ItemsetSettings(),
    ItemsetSettings(id="id", keep="closed", min_confidence=0.5),
    ItemsetSettings(keep="maximal", bound="hoeffding", sample_every=2),
    ItemsetSettings(baseline=1, label="label", positive=1, watch=(("a0", "b0"),)),
    ItemsetSettings(group_by="store"),
    SequenceSettings(),
    SequenceSettings(baseline=1, max_norm=3, watch=(("a0", ("a1", "b1")),)),
    SequenceSettings(max_norm="none", min_count=2, examples=1, outliers=1),
    SequenceSettings(max_skip=1, max_delay="1s", ends_with="a0", max_norm=3),
    SequenceSettings(measure="squared", equal_weights=True),
    SequenceSettings(measure="discriminative", label="label", positive=1),
)

if __name__ == "__main__":
    for stream in STREAMS:
        warm_up(stream)
