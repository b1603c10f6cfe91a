"""Producers that retry with idempotency keys are counted exactly once, however often the server is killed."""

import contextlib
import random
import signal
import time
from collections import Counter

from conftest import eventually
from receiver import Receiver

from endurance.harness import LONG, MIB, Crowd, attempt, disk

KILLS = 200 if LONG else 12
PRODUCERS, BATCH_EVENTS, KEYS = 4, 50, 5
PADDING = "x" * 2000  # so that segments fill, and retention and compaction have work
SOURCES = [f"p{number}" for number in range(PRODUCERS)]
PATIENT = {"delay": "0s", "idle_timeout": "never"}


class Producer:
    """Its batch number b holds events at b seconds, and is sent until it is acknowledged."""

    def __init__(self, server, source):
        self.server, self.source = server, source
        self.acknowledged = self.duplicates = 0

    def try_next(self):
        number = self.acknowledged
        event = f'{{"ts":{number},"from":"{self.source}","key":%d,"pad":"{PADDING}"}}\n'
        body = "".join(event % (i % KEYS) for i in range(BATCH_EVENTS))
        path = f"/v1/streams/s/events?source={self.source}&wait={'false' if number % 3 == 0 else 'true'}"
        reply = attempt(self.server, "POST", path, body, {"Idempotency-Key": str(number)})
        if reply:
            assert reply.status in (200, 202), reply.body
            self.acknowledged += 1
            self.duplicates += reply.json().get("duplicate", False)
        time.sleep(0.005)
        return reply

    def expected(self, seconds):
        return Counter((self.source, b // seconds) for b in range(self.acknowledged) for _ in range(BATCH_EVENTS))


class Reader:
    """Follows a feed, each time from a little before its cursor, and remembers every entry."""

    def __init__(self, server, query):
        self.server, self.query = server, query
        self.entries = []

    def read(self):
        after = max(0, len(self.entries) - 100)
        reply = attempt(self.server, "GET", f"/v1/queries/{self.query}/results?after={after}")
        time.sleep(0.01)
        if not reply:
            return True
        assert reply.status == 200, reply.body
        page, known = reply.json()["results"], self.entries[after:]
        assert page[: len(known)] == known, "an entry changed or vanished"
        assert [entry["seq"] for entry in page] == list(range(after + 1, after + 1 + len(page)))
        self.entries += page[len(known) :]
        return len(page) > len(known)

    def finish(self):
        while self.read():
            pass
        assert self.entries == self.server.results(self.query)


def define_chain(server):
    """Counts by second; sums those by ten seconds; and counts again in one window that only snapshots can keep."""
    for stream in ("s", "seconds"):
        server.call("PUT", f"/v1/streams/{stream}", {"retention": {"age": "1s"}})
    listed = PATIENT | {"sources": SOURCES}
    by_second = {"key_by": ["`from` AS who", "key"], "window": {"type": "tumbling", "size": "1s"}}
    server.define(name="tens", stream="seconds", time={"field": "ts"}, key_by=["who"], aggregates={"n": "sum(n)"})
    server.define(name="seconds", watermark=listed, into="seconds", **by_second)
    server.define(name="total", watermark=listed, key_by=["`from` AS who"], window={"type": "tumbling", "size": "7d"})


def counts(entries, seconds):
    found = Counter()
    for entry in entries:
        start = time.strptime(entry["window"]["start"], "%Y-%m-%dT%H:%M:%S.000Z")
        second = ((start.tm_yday - 1) * 24 + start.tm_hour) * 3600 + start.tm_min * 60 + start.tm_sec
        found[entry["key"]["who"], second // seconds] += entry["values"]["n"]
    return found


def check_deliveries(receiver, entries):
    """Every entry in order, and a repeat only as the same delivery."""
    bodies = {}
    for delivery in receiver.deliveries:
        assert bodies.setdefault(delivery.id, delivery).body == delivery.body
    assert [entry for delivery in bodies.values() for entry in delivery.json()["data"]] == entries


def test_every_acknowledged_batch_counts_once(server):
    define_chain(server)
    producers = [Producer(server, source) for source in SOURCES]
    readers = {name: Reader(server, name) for name in ("seconds", "tens", "total")}
    lifetimes = random.Random(4)
    with contextlib.closing(Receiver()) as receiver:
        receiver.open()
        hook = server.call("POST", "/v1/queries/tens/webhooks", {"url": receiver.url})
        with Crowd(*(each.try_next for each in producers), readers["seconds"].read, readers["tens"].read) as crowd:
            for kill in range(KILLS):
                if crowd.wait(lifetimes.uniform(1, 2) if kill % 12 == 6 else lifetimes.uniform(0, 0.3)):
                    server.stop(signal.SIGKILL)
                    server.start()
        for producer in producers:
            assert producer.try_next()
            server.call("POST", f"/v1/streams/s/watermark?source={producer.source}", {"time": "1971-01-01T00:00:00Z"})
        for name in readers:
            server.call("POST", f"/v1/queries/{name}/flush")
            readers[name].finish()
        eventually(lambda: server.get(f"/v1/queries/tens/webhooks/{hook['id']}")["pending"] == 0)
        check_deliveries(receiver, readers["tens"].entries)

    for name, seconds in (("seconds", 1), ("tens", 10), ("total", 7 * 86400)):
        assert counts(readers[name].entries, seconds) == sum((each.expected(seconds) for each in producers), Counter())
        assert server.late(name) == []
    stream, batches = server.get("/v1/streams/s"), sum(each.acknowledged for each in producers)
    assert (stream["batches"], stream["events"]) == (batches, batches * BATCH_EVENTS)
    sent, duplicates = batches * BATCH_EVENTS * len(PADDING), sum(each.duplicates for each in producers)
    print(f"{KILLS} kills, {batches} batches, {duplicates} duplicates, {disk(server) // MIB} of {sent // MIB} MiB kept")
    if LONG:
        assert duplicates > 0
        assert disk(server) < sent / 2
