"""The settings that only an itemset stream has."""

from typing import Annotated, Literal

from msgspec import Meta

from patternstream.pipeline.errors import require
from patternstream.pipeline.settings.durations import SECOND_US
from patternstream.pipeline.settings.records import about
from patternstream.pipeline.settings.streams import LARGEST, Count, StreamSettings, Topics

_BASKET_GAP_US = 60 * SECOND_US
_USUAL_ITEMSETS, _BYTES_PER_ITEMSET = 10_000, 1000


class ItemsetSettings(StreamSettings, kw_only=True, frozen=True):
    """The settings of a stream that mines frequent itemsets."""

    kind = "itemsets"

    topic: Topics = "events.itemsets"
    output: Annotated[str, about("Topic for its reports.")] = "itemsets.frequent"
    guarantee: Annotated[
        Literal["recall", "precision", "none"],
        about("recall lists all that may be frequent; precision, only the certain; none, by plain count."),
    ] = "recall"
    bound: Annotated[
        Literal["binomial", "hoeffding"], about("binomial is tighter; hoeffding is the bound of Laur et al.")
    ] = "binomial"
    min_size: Annotated[Count, about("Fewest items in a listed itemset.")] = 1
    max_size: Annotated[Count | None, about("Most items in an itemset.")] = None
    max_itemsets: Annotated[Count, about("Most itemsets in a report; the best are kept.")] = _USUAL_ITEMSETS
    keep: Annotated[Literal["all", "closed", "maximal"], about("Which itemsets to list.")] = "all"
    min_confidence: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None, about("List association rules at least this confident.")
    ] = None
    sample_every: Annotated[Count, about("Only every k-th basket enters the window.")] = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            self.min_size <= (self.max_size or LARGEST),
            f"min_size = {self.min_size} is above max_size = {self.max_size}: lower it, or raise max_size",
        )

    @property
    def list_bytes(self) -> int:
        """The most that the items in one list of a report may take."""
        return _BYTES_PER_ITEMSET * max(self.max_itemsets, _USUAL_ITEMSETS)

    @property
    def stride(self) -> int:
        return self.sample_every

    @property
    def basket_gap_us(self) -> int | None:
        if not self.id_fields:
            return None
        require(
            self.gap != "none", 'a moving window must close its baskets: set gap to a duration, like "1m"'
        )
        return _BASKET_GAP_US if self.gap_us is None else self.gap_us
