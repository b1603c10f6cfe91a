"""Queries chained by `into`."""

import pytest
from conftest import counting

FILTER = {"time": None, "watermark": None, "window": None, "aggregates": None, "where": "ts > 0", "into": "out"}


def counts(server, query="next"):
    return [result["values"]["n"] for result in server.results(query)]


def settle(server):
    """A receipt comes once the stream's queries have processed all before it."""
    server.post(stream="out")


def written(server):
    return [event["window_start"][14:19] for event in server.get("/v1/streams/out/events")["events"]]


@pytest.fixture
def chain(server):
    server.define(**FILTER)
    server.define(name="next", stream="out")
    return server


def test_a_filter_without_a_time_leaves_its_events_in_time(chain):
    chain.post(1, 2, 12)
    chain.post(13, 25)
    settle(chain)
    assert (counts(chain), chain.late("next")) == ([2, 2], [])


def test_a_filter_keeps_senders_and_their_holds_apart(chain):
    chain.post(50, source="archive", hold="true")
    chain.post(100, source="live")
    chain.post(1, source="archive", hold="true")
    chain.crash_and_restart()
    settle(chain)
    assert counts(chain) == []
    chain.post(-1, source="archive")
    settle(chain)
    assert (counts(chain), chain.late("next")) == ([1], [])
    assert [source["name"] for source in chain.status("next")["sources"]] == ["q:archive", "q:live"]


def test_a_filter_keeps_senders_with_the_longest_names_apart(chain):
    slow, quick = "s" * 127 + "1", "s" * 127 + "2"
    chain.post(1, source=slow)
    chain.post(100, source=quick)
    chain.post(2, source=slow)
    settle(chain)
    assert (len(chain.status("next")["sources"]), chain.late("next")) == (2, [])


def test_order_within_a_large_filtered_batch_makes_nothing_late(chain):
    chain.post(*[{"ts": 1000 - i, "filler": "x" * 1000} for i in range(1000)])
    chain.crash_and_restart()
    settle(chain)
    assert (sum(counts(chain)), chain.late("next")) == (999, [])


def test_a_replacement_that_only_filters_no_longer_holds_the_watermark(server):
    server.define(into="out")
    server.define(name="next", stream="out", watermark={"delay": "0s", "idle_timeout": "never"})
    server.call("PUT", "/v1/queries/q", counting(**FILTER))
    server.post(1, 12)
    settle(server)
    assert counts(server) == [1]


@pytest.mark.parametrize(("before", "after"), [("1m", "0s"), ("0s", "1m"), ("1000w", "0s")])
def test_each_window_is_written_once_across_a_change_of_delay(server, before, after):
    server.define(watermark={"delay": before}, into="out")
    server.post(1, 12, 25, 75)
    server.call("PUT", "/v1/queries/q", counting(watermark={"delay": after}, into="out"))
    server.crash_and_restart()
    server.post(200)
    assert written(server) == ["00:00", "00:10", "00:20", "01:10"]


def test_a_flushed_window_is_not_written_again_by_a_replacement(server):
    server.define(into="out")
    server.post(1, 12)
    server.call("POST", "/v1/queries/q/flush")
    for having in ("n > 0", "n >= 1"):
        server.call("PUT", "/v1/queries/q", counting(into="out", having=having))
        server.await_running()
    server.post(25, 200)
    assert written(server) == ["00:00", "00:10", "00:20"]
