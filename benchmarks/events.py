"""Generated messages in the shapes that real topics have, a millisecond apart, and their settings."""

import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks import datasets

_START_MS = 1_700_000_000_000
_COUNTRIES = ("GB", "FR", "DE", "US", "ES", "IT", "NL", "SE")
_AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0 Safari/537.36"

Event = tuple[str | None, dict[str, Any]]  # a key and a record


def _iso_times(size: int) -> list[str]:
    return list(
        np.datetime_as_string((_START_MS + np.arange(size)).astype("datetime64[ms]"), timezone="UTC").tolist()
    )


def orders(size: int) -> Iterator[Event]:
    rng = random.Random(1)
    for number, (basket, time) in enumerate(zip(datasets.shop(size), _iso_times(size), strict=True)):
        customer = rng.randrange(200_000)
        lines = [
            {
                "sku": f"SKU-{item:06}",
                "name": f"Article {item}",
                "quantity": 1 + item % 3,
                "price": item % 900 / 10 + 0.99,
            }
            for item in basket
        ]
        yield (
            key := f"ord-{number:09}",
            {
                "order_id": key,
                "placed_at": time,
                "status": "paid",
                "customer": {"id": customer, "email": f"c{customer}@example.com", "segment": "retail"},
                "shipping": {
                    "country": rng.choice(_COUNTRIES),
                    "city": "Springfield",
                    "postcode": f"{customer:06}",
                },
                "lines": lines,
                "total": round(sum(line["price"] for line in lines), 2),
                "currency": "EUR",
                "channel": "web",
            },
        )


def page_views(size: int) -> Iterator[Event]:
    rng, clicks = random.Random(2), datasets.interleaved(datasets.clicks(size), 5000)
    for number, ((visit, page), time) in enumerate(zip(clicks, _iso_times(size), strict=True)):
        yield (
            user := f"user-{visit:08}",
            {
                "event_id": f"{rng.getrandbits(128):032x}",
                "type": "page_view" if number % 10 else "scroll",
                "timestamp": time,
                "user": {"id": user, "logged_in": visit % 3 == 0},
                "context": {
                    "page": {
                        "path": f"/products/{page}",
                        "title": f"Product {page}",
                        "referrer": "https://example.com/",
                    },
                    "locale": "en-GB",
                    "user_agent": _AGENT,
                    "screen": {"width": 1920, "height": 1080},
                },
            },
        )


def order_lines(size: int) -> Iterator[Event]:
    """A table's rows as change capture gives them, once their envelope is taken off."""
    rows = ((order, item) for order, basket in enumerate(datasets.shop(size // 4)) for item in basket)
    for number, (order, item) in zip(range(size), rows, strict=False):
        record = {"id": number, "order_id": 10**7 + order, "sku": f"SKU-{item:06}", "quantity": 1 + item % 3}
        yield (
            str(number),
            record
            | {"price": item % 900 / 10 + 0.99, "created_at": _START_MS + number, "__deleted": "false"},
        )


def tiny_baskets(size: int) -> Iterator[Event]:
    names = [f"sku{number}" for number in range(20_000)]
    for number, basket in enumerate(datasets.shop(size)):
        yield None, {"items": [names[item] for item in basket], "ts": _START_MS + number}


def tiny_clicks(size: int) -> Iterator[Event]:
    """Of 100,000 users on 2,000 pages."""
    rng = np.random.default_rng(4)
    clicks = zip(
        rng.integers(100_000, size=size).tolist(), datasets.zipf(rng, 2000, size).tolist(), strict=True
    )
    for number, (user, page) in enumerate(clicks):
        yield None, {"id": f"user{user}", "items": [f"/page/{page}"], "ts": _START_MS + number}


class Shape(NamedTuple):
    events: Callable[[int], Iterator[Event]]
    settings: dict[str, Any]


SHAPES = {
    "orders": Shape(orders, {"items": "lines.sku", "time": "placed_at"}),
    "page views": Shape(
        page_views,
        {"kind": "sequences", "id": "user.id", "items": "context.page.path", "time": "timestamp"}
        | {"where": "type == page_view", "gap": "30m"},
    ),
    "order lines": Shape(order_lines, {"id": "order_id", "items": "sku", "time": "created_at"}),
    "tiny baskets": Shape(tiny_baskets, {}),
    "tiny clicks": Shape(tiny_clicks, {"kind": "sequences"}),
}
