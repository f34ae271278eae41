"""Each setting's TOML key, flag, Python keyword, default and line in the docs."""

from contextlib import suppress
from datetime import datetime
from fractions import Fraction
from functools import cached_property
from typing import Annotated, ClassVar

from msgspec import Meta

from patternstream.pipeline.errors import SettingsError, require
from patternstream.pipeline.settings.conditions import Condition, as_text, equals
from patternstream.pipeline.settings.durations import duration_us
from patternstream.pipeline.settings.extent import Extent, parse_extent
from patternstream.pipeline.settings.records import Item, RecordSettings, about

# The settings that only a worker uses. A window's report does not depend on them.
WORKER_KEYS = (
    "topic",
    "start",
    "schema",
    "message",
    "output",
    "lateness",
    "idle",
    "metrics_top",
    "rows",
    "shards",
)

MAX_NORM_LIMIT = 64
LARGEST = 2**31 - 1

Count = Annotated[int, Meta(ge=1, le=LARGEST)]


Topics = Annotated[str | tuple[str, ...], about("Topic to read, or a list of them.")]


class StreamSettings(RecordSettings, kw_only=True, frozen=True):
    """The settings of every kind of stream. Code outside the engines asks its traits, never its class."""

    kind: ClassVar[str]
    # Whether an id's records are the events of a sequence, in order, and not the lines of a basket.
    is_sequential: ClassVar[bool] = False

    topic: Topics = ""
    start: Annotated[
        str,
        about('Where a new stream begins: earliest, latest, a duration back from now like "1h", or a time.'),
    ] = "earliest"
    schema: Annotated[
        str | None, about("For a topic with no registry: an .avsc file, or a Protobuf descriptor set.")
    ] = None
    message: Annotated[
        str | None, about("The Protobuf message's name in that set, or the one that `send` writes.")
    ] = None
    output: Annotated[str, about("Topic for its reports.")] = ""
    window: Annotated[
        Count | str, about('A number of baskets or records, or event time like "15m", "1d" or "1mo".')
    ] = 100_000
    slide: Annotated[
        Count | str | None,
        about("Step between reports; a tenth of window if unset, or a day if that is months."),
    ] = None
    gap: Annotated[
        str | None,
        about("An id silent for longer starts a new basket or sequence."),
    ] = None
    max_groups: Annotated[
        int,
        Meta(ge=1, le=1_000_000),
        about("Most live groups in a shard. Records of further ones are rejected."),
    ] = 10_000
    shards: Annotated[
        int, Meta(ge=1, le=1024), about("Partitions of the batch log, and so workers, that share the groups.")
    ] = 1
    sample_share: Annotated[
        float, Meta(gt=0, le=1), about("Keep this share of the ids, or of the records if there is no id.")
    ] = 1.0
    lateness: Annotated[str, about("How long to wait for stragglers, in event time.")] = "5s"
    idle: Annotated[str, about("How long a partition with no new messages holds the watermark.")] = "5s"
    support: Annotated[
        float, Meta(gt=0, le=1), about("Least share of baskets or sequences, as a fraction: 0.01 is 1%.")
    ] = 0.01
    risk: Annotated[
        float, Meta(gt=0, lt=1), about("Chance that a guarantee fails, or a finding is false.")
    ] = 0.05
    top: Annotated[
        int,
        Meta(ge=0, le=10_000),
        about("Rows in each list of findings, and in a printed table. 0 finds none."),
    ] = 20
    baseline: Annotated[
        int, Meta(ge=0, le=100), about("Find changes against this many windows before each window.")
    ] = 0
    min_ratio: Annotated[
        float, Meta(ge=1, le=1e9), about("Least ratio of supports that counts as a change or a contrast.")
    ] = 1.5
    label: Annotated[
        str | None, about("Field of the class, for contrasts. A basket or sequence has its newest record's.")
    ] = None
    positive: Annotated[str | int | bool | None, about("The label's value in the positive class.")] = None
    watch: Annotated[
        tuple[tuple[Item | tuple[Item, ...], ...], ...],
        Meta(max_length=100),
        about('Up to 100 itemsets or patterns to count, like [["cart", "pay"]]. As a flag: cart,pay.'),
    ] = ()
    rows: Annotated[str | None, about("Topic for each finding as a flat row.")] = None
    metrics_top: Annotated[
        int,
        Meta(ge=0, le=50),
        about("How many findings, itemsets or patterns to name in metrics; at most 50."),
    ] = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.topics, "topic is an empty list: name the topics to read")
        self.start_us(0)
        require(
            self.is_sequential or not self.steps,
            "steps makes a sequence: use it with sequences, or set items to a path",
        )
        require(
            self.shards == 1 or self.group_fields,
            "shards spreads groups over workers: set group_by, or scale one window with sample_share",
        )
        # Each of these raises if its setting is impossible.
        _ = self.extent, self.gap_us, self.lateness_us, self.idle_us, self.watched
        require(
            (self.label is None) == (self.positive is None),
            "label (a field) and positive (its value in the class of interest) go together: set both",
        )

    @cached_property
    def extent(self) -> Extent:
        return parse_extent(self.window, self.slide, self.zone)

    @cached_property
    def _exact_support(self) -> tuple[int, int]:
        return Fraction(str(self.support)).as_integer_ratio()

    def least_count(self, size: int) -> int:
        """The least count among so many that reaches `support`. In floating point, 0.07 of 100 would be 8."""
        numerator, denominator = self._exact_support
        least = -(-numerator * size // denominator)
        return max(
            1, least - (size > 0 and (least - 1) / size >= self.support)
        )  # 5 / 6 prints above five sixths

    @cached_property
    def topics(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.topic))) if isinstance(self.topic, tuple) else (self.topic,)

    def locate(self, source: int) -> tuple[str, int]:
        """A source partition's topic, and its number there. The topics take turns, so that each can grow."""
        partition, turn = divmod(source, len(self.topics))
        return self.topics[turn], partition

    def source_name(self, source: int) -> str:
        topic, partition = self.locate(source)
        return f"source partition {partition}" + (f" of {topic}" if len(self.topics) > 1 else "")

    def start_us(self, now_us: int) -> int | None:
        """`start` as a time; None if it is earliest or latest."""
        if self.start in ("earliest", "latest"):
            return None
        with suppress(SettingsError):
            return now_us - duration_us("start", self.start)
        try:
            moment = datetime.fromisoformat(self.start)
        except ValueError:
            raise SettingsError(
                f'start = {self.start!r} is not "earliest", "latest", a duration like "1h" '
                'or a time like "2027-01-31T09:00"'
            ) from None
        return int(moment.replace(tzinfo=moment.tzinfo or self.zone).timestamp() * 1e6)

    @property
    def outputs(self) -> tuple[str, ...]:
        return (self.output,) if self.rows is None else (self.output, self.rows)

    @cached_property
    def watched(self) -> tuple[tuple[tuple[str, ...], ...], ...]:
        """Each as its events, with their items in order. An itemset is one event."""
        patterns = []
        for steps in self.watch:
            events = [step if isinstance(step, tuple) else (step,) for step in steps]
            require(events and all(events), "watch has an empty itemset, pattern or step: give each an item")
            require(sum(map(len, events)) <= MAX_NORM_LIMIT, f"one of watch has over {MAX_NORM_LIMIT} items")
            require(
                self.is_sequential or not any(isinstance(step, tuple) for step in steps),
                'an itemset in watch is a plain list of items: write watch = [["milk", "eggs"]]',
            )
            names = [
                tuple(sorted(set(map(str, event)))) for event in (events if self.is_sequential else [steps])
            ]
            patterns.append(tuple(names))
        return tuple(patterns)

    @cached_property
    def gap_us(self) -> int | None:
        return None if self.gap in (None, "none") else duration_us("gap", str(self.gap))

    @cached_property
    def lateness_us(self) -> int:
        return duration_us("lateness", self.lateness)

    @property
    def idle_us(self) -> int:
        return duration_us("idle", self.idle)

    @property
    def basket_gap_us(self) -> int | None:
        """How long a moving window keeps a basket open for more records; None if none are merged."""
        return None

    @property
    def rejoins(self) -> bool:
        """Whether an id that returns after that time joins its basket, while that is in the window."""
        return self.gap is None and self.basket_gap_us is not None

    @cached_property
    def is_positive(self) -> Condition | None:
        """The test that puts a record in the positive class, if there are classes."""
        return None if self.label is None else equals(self.label, as_text(self.positive))

    @property
    def limits_steps(self) -> bool:
        """Whether a pattern's next step must come soon after the one before."""
        return False

    @property
    def needs_times(self) -> bool:
        return self.extent.timed or self.gap_us is not None

    @property
    def shows_ids(self) -> bool:
        """Whether reports name ids."""
        return False

    @property
    def stride(self) -> int:
        """One record in this many enters the window."""
        return 1

    @property
    def tested_fields(self) -> list[str]:
        """The fields that `where` tests, then those of `group_by`, then the `label` field if there is one."""
        label = [self.is_positive.field] if self.is_positive else []
        return [*(each.field for each in self.conditions), *self.group_fields, *label]
