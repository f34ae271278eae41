"""The settings that only a sequence stream has."""

import math
from functools import cached_property
from typing import Annotated, Literal

from msgspec import Meta

from patternstream.pipeline.errors import require
from patternstream.pipeline.settings.durations import duration_us
from patternstream.pipeline.settings.records import Items, about, item_names
from patternstream.pipeline.settings.streams import LARGEST, MAX_NORM_LIMIT, Count, StreamSettings, Topics


class SequenceSettings(StreamSettings, kw_only=True, frozen=True):
    """The settings of a stream that samples sequential patterns."""

    kind = "sequences"
    is_sequential = True

    topic: Topics = "events.sequences"
    output: Annotated[str, about("Topic for its reports.")] = "patterns.sampled"
    draws: Annotated[
        int, Meta(ge=0, le=10_000_000), about("Independent draws a report. 0 takes no sample.")
    ] = 1000
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1), about("Seed of the draws.")] = 0
    min_norm: Annotated[int, Meta(ge=1, le=MAX_NORM_LIMIT), about("Fewest items in a pattern.")] = 1
    max_norm: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_NORM_LIMIT)] | Literal["none"] | None,
        about('Most items in a pattern, up to 64, or "none".'),
    ] = 2
    max_skip: Annotated[
        Annotated[int, Meta(ge=0, le=LARGEST)] | None,
        about("Most events between two steps of a pattern. 0 means consecutive."),
    ] = None
    max_delay: Annotated[str | None, about('Most time between two steps of a pattern, like "10m".')] = None
    starts_with: Annotated[
        Items, about("Items, one of which is a pattern's whole first step. As a flag, repeat it for each.")
    ] = ()
    ends_with: Annotated[Items, about("The same for a pattern's last step.")] = ()
    collapse_repeats: Annotated[bool, about("Drop an event that equals the one before it.")] = False
    utility: Annotated[
        Literal["frequency", "area", "decay"] | tuple[float, ...],
        about("frequency, area, decay, or a weight for each norm from 1."),
    ] = "frequency"
    alpha: Annotated[
        Annotated[float, Meta(gt=0, le=1)] | None, about("Under decay a pattern weighs alpha to its norm.")
    ] = None
    measure: Annotated[
        Literal["frequency", "squared", "discriminative"],
        about(
            "Draw by count; by count squared; or by positives that contain it times negatives that do not."
        ),
    ] = "frequency"
    equal_weights: Annotated[bool, about("Make every sequence as likely a source as any other.")] = False
    min_count: Annotated[Count, about("Draw only among patterns in this many sequences.")] = 1
    outliers: Annotated[int, Meta(ge=0, le=10_000), about("How many of the most unusual ids to name.")] = 0
    examples: Annotated[int, Meta(ge=0, le=100), about("How many ids to show for each pattern.")] = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self.max_delay_us  # raises if it is no duration
        require(self.draws or not self.outliers, "outliers are scored by the sample: set draws above 0")
        require(
            self.label is not None or self.measure != "discriminative",
            'measure = "discriminative" needs label (a field) and positive (its value)',
        )
        if self.utility == "decay":
            require(self.alpha, 'utility = "decay" needs alpha: set it above 0 and at most 1')
        else:
            require(self.alpha is None, 'alpha has no effect here: set utility = "decay", or drop alpha')
        if self.norm_limit is None:
            require(
                self.utility in ("frequency", "decay") and self.min_norm == 1,
                'max_norm = "none" needs utility "frequency" or "decay", and min_norm = 1',
            )
            return
        require(
            self.min_norm <= self.norm_limit,
            f"min_norm = {self.min_norm} is above max_norm = {self.max_norm}: lower it, or raise max_norm",
        )
        if isinstance(self.utility, tuple):
            require(
                len(self.utility) == self.norm_limit,
                f"utility lists {len(self.utility)} weights and max_norm = {self.max_norm}: "
                "give one weight for each norm from 1 to max_norm",
            )
            require(
                all(0 <= weight < math.inf for weight in self.utility)
                and any(self.utility[self.min_norm - 1 :]),
                "utility needs finite weights of 0 or more, with one above 0 between min_norm and max_norm",
            )

    @cached_property
    def id_fields(self) -> tuple[str, ...]:
        return super().id_fields or ("id",)

    @property
    def norm_limit(self) -> int | None:
        return self.max_norm if isinstance(self.max_norm, int) else None

    @cached_property
    def max_delay_us(self) -> int | None:
        return None if self.max_delay is None else duration_us("max_delay", self.max_delay)

    @property
    def first_items(self) -> tuple[str, ...]:
        return tuple(sorted(set(item_names(self.starts_with))))

    @property
    def last_items(self) -> tuple[str, ...]:
        return tuple(sorted(set(item_names(self.ends_with))))

    @property
    def limits_steps(self) -> bool:
        return self.max_skip is not None or self.max_delay is not None

    @property
    def is_constrained(self) -> bool:
        """Whether some of a sequence's subsequences are not among its patterns."""
        return self.limits_steps or bool(self.first_items or self.last_items)

    @property
    def needs_times(self) -> bool:
        return super().needs_times or self.max_delay is not None

    @property
    def shows_ids(self) -> bool:
        return self.examples > 0 or self.outliers > 0
