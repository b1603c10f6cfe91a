"""Every kind of window and trigger, and late events."""

import json

from cases import Case, Check, compare, counted, counted_or_late
from events import Events
from load import WATERMARK, query, session, sliding, tumbling, values
from report import expect
from service import Service
from settings import Settings


def standing(times: int = 1) -> Check:
    """The results that nothing has replaced hold each event that many times."""

    def check(service: Service, events: Events) -> None:
        bids: dict[int, int] = {}
        for page in service.pages():
            for result in json.loads(b"[" + page.rstrip().replace(b"\n", b",") + b"]"):
                bids[result["seq"]] = result["values"]["bids"]
                for seq in result.get("replaces", ()):
                    del bids[seq]
        expect("the number of bids in standing results", sum(bids.values()), events.count * times)

    return check


def periods_end_whole(service: Service, events: Events) -> None:
    """A period's last window holds all of its events."""
    lines = (line for page in service.pages() for line in page.splitlines() if b':00.000Z"},"values"' in line)
    expect("the number of bids in whole periods", sum(values(lines, "bids")), events.count)


def last_thousand(service: Service, events: Events) -> None:
    """Each of 8 channels fires every 100 events, and once more at the end."""
    bids = list(values(service.pages(), "bids"))
    expect("the largest window", max(bids), 1000)
    expect("whether every hundredth event fired", 0 <= len(bids) - events.count // 100 <= 8, True)


BY_CHANNEL, BY_BIDDER = ["channel"], ["bidder"]
UNTIMED = {"time": None, "watermark": None}
CASES = [
    Case("sliding, 1m by 10s", query(window=sliding("1m", "10s")), counted(6)),
    Case("sliding, a day by a second", query(key_by=BY_CHANNEL, window=sliding("1d", "1s")), counted(86_400)),
    Case("cumulating", query(window={"type": "cumulating", "size": "1m", "step": "10s"}), periods_end_whole),
    Case("session", query(key_by=BY_BIDDER, window=session())),
    Case("session with `gap_by`", query(key_by=BY_BIDDER, window=session(gap_by="3000 + price % 4000"))),
    Case("count", query(window={"type": "count", "size": 100}, **UNTIMED)),
    Case(
        "sliding count",
        query(key_by=BY_CHANNEL, window={"type": "count", "size": 1000, "slide": 100}, **UNTIMED),
        last_thousand,
    ),
    Case("global, purged by count", query(window={"type": "global"}, trigger={"count": 100, "purge": True}, **UNTIMED)),
    Case("processing time", query(time="processing", watermark=None)),
    Case(
        "no window: a filter",
        query(window=None, key_by=None, aggregates=None, where="id % 10 = 0", select={"bids": "1"}),
        counted(0.1),
    ),
    Case("watermark after each event", query(watermark=WATERMARK | {"advance": "event"})),
    Case("tumbling, `trigger.count`", query(trigger={"count": 100}), standing()),
    Case("tumbling, `trigger.when`", query(trigger={"when": "bids % 100 = 0"}), standing()),
    Case(
        "tumbling, a median in `trigger.when`",
        query(aggregates={"bids": "count(*)", "middle": "median(price)"}, trigger={"when": "middle > 100000"}),
        standing(),
    ),
    Case("sliding, `trigger.count`", query(window=sliding("1m", "10s"), trigger={"count": 1000}), standing(6)),
    Case("20% late, to the late feed", query(window=tumbling("2s"), key_by=BY_CHANNEL), counted_or_late, "late"),
    Case("20% late, tumbling corrected", query(allowed_lateness="30s"), standing(), "late"),
    Case(
        "20% late, sessions corrected",
        query(key_by=BY_BIDDER, window=session(), allowed_lateness="30s"),
        standing(),
        "late",
    ),
]


def run(settings: Settings) -> None:
    compare(settings, "Windows, triggers and late events", CASES)
