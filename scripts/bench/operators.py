"""Joins, chains, rankings, calendars and alerts."""

import re
from collections import Counter

from cases import Case, compare, counted, counted_or_late
from events import Events
from load import query, session, totals, tumbling, values
from report import expect
from service import Json, Service
from settings import Settings

BOTH = "bids", "paid"  # which get the same events


def joined(on: str, kind: str = "inner", **bounds: object) -> Json:
    join: Json = {"stream": "paid", "on": [on], "type": kind, **(bounds or {"within": ["-2s", "2s"]})}
    return query(join=join, key_by=["left.auction AS auction"], aggregates=totals("left.price"))


def hot_auctions_lead(service: Service, _: Events) -> None:
    pages = list(service.pages())
    ranks = Counter(values(pages, "rank"))
    expect("the ranks", ranks, dict.fromkeys(range(1, 11), ranks[1]))
    expect("whether only hot auctions were ranked", max(values(pages, "auction")) < 100, True)


def alerts_alternate(service: Service, _: Events) -> None:
    passing: dict[bytes, bytes] = {}
    for page in service.pages():
        for key, state in re.findall(rb'"auction":(\d+).*"passing":(\w+)', page):
            expect("whether an alert changed", state != passing.get(key, b"false"), True)
            passing[key] = state
    expect("whether there were alerts", bool(passing), True)


DEDUPE = query(dedupe={"by": ["order"], "within": "10s"})
INNER_JOIN = joined("left.id = right.order")
ROLL_UP = query(name="sum", stream="totals", watermark=None, window=tumbling("1m"), aggregates={"bids": "sum(bids)"})
CASES = [
    Case("union", query(stream=BOTH), counted(2), streams=BOTH),
    Case("`into` a second query", query(into="totals"), counted(name="sum"), downstream=[ROLL_UP]),
    Case("interval join, inner", INNER_JOIN, streams=BOTH),
    Case("interval join, left", joined("left.id = right.order", "left"), counted(1.1), streams=BOTH),
    Case("interval join, anti", joined("left.id = right.order", "anti"), counted(0.1), streams=BOTH),
    Case("window join", joined("id", window=tumbling()), streams=BOTH),
    Case("`top`", query(top={"n": 10, "by": "bids"}), hot_auctions_lead),
    Case("`dedupe`", DEDUPE, counted(0.9)),
    Case("`emit: changes`", query(having="top > 99000", emit="changes"), alerts_alternate),
    Case("`fill`", query(window=tumbling(fill="30s"))),
    Case("`max_size`", query(window=session(max_size="30s"))),
    # The sources may drift apart, and no key waits for the slowest.
    Case("a watermark for each key, 10s delay", query(watermark={"delay": "10s", "scope": "key"}), counted_or_late),
    Case("a watermark for each key, 1m delay", query(watermark={"delay": "1m", "scope": "key"}), counted_or_late),
    Case("calendar days", query(window=tumbling("1d", zone="America/New_York"))),
]


def run(settings: Settings) -> None:
    compare(settings, "Operators", CASES, goal=3)
