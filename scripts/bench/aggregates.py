"""Every aggregate, checked on one window against Python's own arithmetic."""

import json
import re
import statistics
from collections.abc import Callable
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

from cases import Case, compare
from events import Events
from load import expect_bids, query, sliding
from report import expect, expect_near
from service import Json, Service
from settings import Settings

START, END = 1_700_000_000_000, "2023-11-14T22:13:30.000Z"  # of the 10 s window that is checked
AUCTION = 7


@cache
def bids_until_end(path: Path) -> list[Json]:
    with path.open("rb") as file:
        lines = re.findall(rb'{"ts":\d+,"auction":%d,.*' % AUCTION, file.read(64 << 20))
    return [bid for bid in map(json.loads, lines) if bid["ts"] < START + 10_000]


def prices(bids: list[Json]) -> list[float]:
    return [bid["price"] for bid in bids]


def p99(bids: list[Json]) -> float:
    return statistics.quantiles(prices(bids), n=100, method="inclusive")[98]


def bidders(bids: list[Json]) -> float:
    return len({bid["bidder"] for bid in bids})


def case(expression: str, reference: Callable[[list[Json]], Any], tolerance: float = 1e-9, overlap: int = 1) -> Case:
    def check(service: Service, events: Events) -> None:
        expect_bids(service, events.count * overlap)
        wanted = re.compile(rb'.*"key":{"auction":%d}.*"end":"%s".*' % (AUCTION, END.encode()))
        line = next(line for page in service.pages() for line in page.splitlines() if wanted.match(line))
        got = json.loads(line)["values"]
        bids = [bid for bid in bids_until_end(events.path) if bid["ts"] >= START - (overlap - 1) * 10_000]
        expect("the number of bids in the window", got["bids"], len(bids))
        expect_near(expression, len(got["x"]) if isinstance(got["x"], list) else got["x"], reference(bids), tolerance)

    definition = query(aggregates={"bids": "count(*)", "x": expression})
    if overlap == 1:
        return Case(f"`{expression}`", definition, check)
    return Case(
        f"`{expression}`, {overlap * 10}s by 10s", definition | {"window": sliding(f"{overlap * 10}s", "10s")}, check
    )


CASES = [
    case("min(price)", lambda bids: min(prices(bids))),
    case("avg(price)", lambda bids: statistics.mean(prices(bids))),
    case("stddev(price)", lambda bids: statistics.stdev(prices(bids))),
    case(
        "sum(price) FILTER (WHERE channel = 'web')", lambda bids: sum(b["price"] for b in bids if b["channel"] == "web")
    ),
    case("first(ts)", lambda bids: min(bid["ts"] for bid in bids), 0),
    case("last(ts)", lambda bids: max(bid["ts"] for bid in bids), 0),
    case("arg_max(id, price)", lambda bids: max(bids, key=itemgetter("price"))["id"]),
    case("collect(bidder, 10)", lambda bids: min(len(bids), 10)),
    case("count_distinct(bidder)", bidders),
    case("approx_count_distinct(bidder)", bidders, 0.02),
    case("median(price)", lambda bids: statistics.median(prices(bids))),
    case("percentile(price, 0.99)", p99),
    case("approx_percentile(price, 0.99)", p99, 0.02),
    case("count_distinct(bidder)", bidders, overlap=6),
    case("count_distinct(bidder)", bidders, overlap=30),
    case("approx_count_distinct(bidder)", bidders, 0.02, overlap=6),
    case("percentile(price, 0.99)", p99, overlap=6),
    case("approx_percentile(price, 0.99)", p99, 0.02, overlap=6),
]


def run(settings: Settings) -> None:
    compare(settings, "Aggregates", CASES)
