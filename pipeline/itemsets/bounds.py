"""The count thresholds behind a report's precision and recall. docs/itemsets.md derives them."""

import math
from collections import Counter
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from patternstream.pipeline.itemsets import binomial
from patternstream.pipeline.itemsets.incremental import IncrementalMiner
from patternstream.pipeline.itemsets.table import Listing
from patternstream.pipeline.jit import Floats, Ints
from patternstream.pipeline.limits import MAX_ITEMS
from patternstream.pipeline.settings import ItemsetSettings

# A guess at how many itemsets are frequent. A good guess saves mining twice; none changes a result.
_USUAL_FREQUENT = 10_000


class Limits(NamedTuple):
    """Functions from counts to confidence limits on the true support."""

    low: Callable[[Ints], Floats]
    high: Callable[[Ints], Floats]


class Bounds(NamedTuple):
    """`limits` is set only if `listing` has guaranteed recall. Otherwise `reason` says why not."""

    threshold: int
    listing: Listing
    certain: Callable[[int], int]  # the least certain count, for itemsets of up to so many items
    limits: Limits | None
    reason: str | None


def binomial_bounds(settings: ItemsetSettings, miner: IncrementalMiner, size: int) -> Bounds:
    """Thresholds from exact binomial tails, whose promises all hold with probability at least 1 − risk.

    The baskets must be independent. The risk is split: 0.2 on the number of frequent itemsets, 0.4 on recall,
    0.2 on precision, and 0.2 on the precision of the fallback that promises no recall.

    >>> from patternstream import mine_itemsets
    >>> mine_itemsets([["a"]] * 300 + [["b"]] * 700, support=0.1).thresholds
    Thresholds(listed=76, certain=154)
    """
    support, risk, cap = settings.support, settings.risk, settings.max_itemsets
    threshold, lowest = binomial.down(size, support, risk / 10), max(2, miner.search_from)
    listing = None
    # The single items alone may show that the recall threshold is too low, which spares mining at this one.
    fewest = max(1, 2 * int(np.count_nonzero(miner.item_counts() >= max(1, threshold))))
    if min(threshold, binomial.down(size, support, 0.4 * risk / fewest)) >= lowest:
        listing = miner.frequent(threshold, binomial.down(size, support, 0.4 * risk / _USUAL_FREQUENT))
    if listing is not None and len(listing) <= cap:
        recall_chance = 0.4 * risk / max(1, 2 * len(listing))
        threshold = binomial.down(size, support, recall_chance)
        listing = miner.frequent(threshold) if threshold >= lowest else None
        if listing is not None and len(listing) <= cap:
            single_items = int(np.count_nonzero(listing.table.items.sizes == 1))
            log_chance = math.log(0.2 * risk) - math.log(len(listing) * single_items + MAX_ITEMS / support)
            certain = binomial.up(size, support, log_chance)
            limits = Limits(
                partial(binomial.lower_limits, size, chance=math.exp(log_chance)),
                lambda counts: np.maximum(binomial.upper_limits(size, counts, recall_chance), support),
            )
            return Bounds(threshold, listing, lambda _: certain, limits, None)
    # By Chernoff's bound, at this mean count the recall threshold is at least half of the mean.
    enough = 2 / (1 - math.log(2)) * (math.log(5 * max(cap, 2)) - math.log(risk))
    remedy = f"use a window of {_about(enough / support, settings)}, or raise support"
    return _without_recall(settings, miner, size, listing, partial(_fallback_certain, settings, size), remedy)


def hoeffding_bounds(
    settings: ItemsetSettings, miner: IncrementalMiner, size: int, lengths: Counter[int]
) -> Bounds:
    """The thresholds θ ± ε of Laur et al. (2005), Theorem 1. `lengths` counts the baskets of each length."""
    support = settings.support
    seen = sum(baskets * _count_subsets(length, miner.max_size) for length, baskets in lengths.items())
    log_ratio = math.log(max(seen, 1)) - math.log(settings.risk)
    epsilon = math.sqrt(log_ratio / (2 * max(size, 1)))
    threshold = math.ceil((support - epsilon) * size)
    certain = math.ceil((support + epsilon) * size)
    listing = miner.frequent(threshold) if threshold >= max(2, miner.search_from) else None
    if listing is not None and len(listing) <= settings.max_itemsets:
        limits = Limits(
            lambda counts: np.maximum(counts / size - epsilon, 0.0),
            lambda counts: np.minimum(counts / size + epsilon, 1.0),
        )
        return Bounds(threshold, listing, lambda _: certain, limits, None)
    enough = _about(2 * log_ratio / support / support, settings)  # makes ε about half of the support
    remedy = f'set bound = "binomial", use a window of {enough}, or raise support'
    return _without_recall(settings, miner, size, listing, lambda _: certain, remedy)


def too_many(settings: ItemsetSettings) -> str:
    """The reason that a report gives when its list passes `max_itemsets`."""
    return (
        f"more than max_itemsets = {settings.max_itemsets:,} itemsets may be frequent: "
        "raise max_itemsets or support, or lower max_size"
    )


def too_wide(miner: IncrementalMiner) -> str:
    """The reason that a report gives when the baskets hold too many pairs of items to search them all."""
    return (
        "the baskets are so wide that the search reached its work limit, and lists combinations only "
        f"if they are in {miner.search_from:,} baskets or more: exclude items, or set max_size = 1"
    )


def _without_recall(
    settings: ItemsetSettings,
    miner: IncrementalMiner,
    size: int,
    overflow: Listing | None,
    certain: Callable[[int], int],
    remedy: str,
) -> Bounds:
    """Fall back to the plain threshold. `overflow` is the top k at a lower one, if that passed the cap."""
    threshold = max(2, settings.least_count(size))
    if overflow is None and miner.search_from > 2:
        listing, reason = miner.frequent(threshold), too_wide(miner)
    elif overflow is None:
        listing = miner.frequent(threshold)
        reason = f"{size:,} baskets are too few to promise recall at support = {settings.support}: {remedy}"
        if len(listing) > settings.max_itemsets:
            reason += f"; also, {too_many(settings)}"
    else:
        listing, reason = Listing.of(overflow.table.at_least(threshold)), too_many(settings)
        if len(listing) <= settings.max_itemsets:
            reason += "; a longer window would also narrow the margin below support"
    return Bounds(threshold, listing, lambda longest: max(threshold, certain(longest)), None, reason)


def _fallback_certain(settings: ItemsetSettings, size: int, longest: int) -> int:
    """A certain count that needs no list of frequent itemsets: k-itemset supports sum to at most C(L, k)."""
    items = min(max(longest, 1), 2 * MAX_ITEMS // 3)  # 2ᵏ·C(L, k) is greatest there
    log_share = items * math.log(2) + binomial.log_choose(MAX_ITEMS, items)
    log_chance = math.log(0.2 * settings.risk) + math.log(settings.support) - log_share
    return binomial.up(size, settings.support, log_chance)


@lru_cache(maxsize=1024)
def _count_subsets(length: int, max_size: int) -> int:
    if length <= max_size:
        return 1 << length
    total = term = 1
    for size in range(max_size):
        term = term * (length - size) // (size + 1)
        total += term
    return total


def _about(baskets: float, settings: ItemsetSettings) -> str:
    before = f" ({_rounded_up(baskets / settings.sample_share)} before sample_share)"
    return f"about {_rounded_up(baskets)} baskets" + before * (settings.sample_share < 1)


def _rounded_up(baskets: float) -> str:
    whole = math.ceil(min(baskets, 1e18))
    unit = 10 ** max(0, len(str(whole)) - 2)
    return f"{-(-whole // unit) * unit:,}"
