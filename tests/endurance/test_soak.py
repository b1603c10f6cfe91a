"""Memory, disk and descriptors level off under a steady load in which everything is for ever new."""

import contextlib
import itertools
import os
import time
from statistics import median_high
from typing import NamedTuple

from conftest import counting
from receiver import Receiver

from endurance.harness import MIB, Crowd, Session, cpu_seconds, descriptors, disk, long_form, memory

MINUTES = float(os.environ.get("SOAK_MINUTES", "20"))
RETENTION = {"age": "30s", "size": "8MiB"}
BATCH_EVENTS, BATCH_PERIOD = 400, 0.05  # a fixed rate, since the state follows the rate
LIVE = {"time": {"field": "ts"}, "watermark": {"delay": "1s", "idle_timeout": "5s"}, "retention": RETENTION}
BY_USER = LIVE | {"key_by": ["user"]}
# A key's own watermark, and an alert that stands, are kept for good by design, so those two see keys that come back.
BY_DEVICE = LIVE | {"key_by": ["device"]}
TUMBLING = {"type": "tumbling", "size": "2s"}
STANDING = {
    # The dead webhook keeps this feed past its age, so it must reach its size within the first quarter.
    "totals": BY_USER | {"window": TUMBLING, "allowed_lateness": "3s", "into": "totals", "retention": {"size": "1MiB"}},
    "rollup": LIVE | {"stream": "totals", "aggregates": {"n": "sum(n)"}},
    "visits": BY_USER | {"window": {"type": "session", "gap": "2s"}, "aggregates": {"p": "median(ts)"}},
    "trend": BY_USER | {"window": {"type": "sliding", "size": "6s", "slide": "2s"}, "top": {"n": 3, "by": "n"}},
    "unique": LIVE | {"dedupe": {"by": ["user"], "within": "5s"}},
    "alerts": BY_DEVICE | {"window": TUMBLING, "having": "n > 3", "emit": "changes"},
    "devices": BY_DEVICE | {"watermark": {"delay": "1s", "scope": "key", "quiet_after": "2s"}, "window": TUMBLING},
    "pairs": LIVE
    | {"join": {"stream": "totals", "on": ["user"], "within": ["0s", "2s"]}, "window": None, "aggregates": None},
}


class Reading(NamedTuple):
    resident_mib: int
    stored_mib: int
    descriptors: int


def typical(readings):
    return Reading(*map(median_high, zip(*readings, strict=True)))


def producer(server):
    """No user, source or idempotency key comes back after a while. One event in each batch is late."""
    session, numbers, began = Session(server), itertools.count(), time.monotonic()

    def post():
        number, now = next(numbers), time.time_ns() // 1_000_000
        event = f'{{"ts":{now},"user":"u{number}-%d","device":{number % 1000},"note":"{"x" * 50}"}}\n'
        lines = [event % (i % 40) for i in range(BATCH_EVENTS)]
        body = "".join(lines) + f'{{"ts":{now - 600_000},"user":"late"}}'
        path = f"/v1/streams/s/events?source=host{number // 500}"
        assert session.request("POST", path, body, {"Idempotency-Key": f"k{number}"}).status == 200
        time.sleep(max(0, began + number * BATCH_PERIOD - time.monotonic()))

    return post


def tinkerer(server, dead_url):
    """Creates, replaces, reads and deletes, and walks away from a long-poll."""
    numbers = itertools.count()

    def tinker():
        name = f"brief{next(numbers)}"
        definition = counting(**BY_USER, name=name, start="latest", window=TUMBLING, into=name)
        server.call("POST", "/v1/queries", definition)
        server.call("POST", f"/v1/queries/{name}/webhooks", {"url": dead_url})
        abandoned = server.send("GET", f"/v1/queries/{name}/late?wait=5m&after=latest")
        time.sleep(0.5)
        server.call("PUT", f"/v1/queries/{name}", definition | {"aggregates": {"m": "max(ts)"}})
        server.call("POST", f"/v1/queries/{name}/fire")
        server.get("/v1/queries")
        server.get("/v1/queries/rollup/results")
        assert server.request("GET", "/metrics").status == 200
        abandoned.close()
        time.sleep(0.5)
        server.call("DELETE", f"/v1/queries/{name}")
        server.call("DELETE", f"/v1/streams/{name}")

    return tinker


@long_form
def test_memory_disk_and_descriptors_level_off(serve):
    server = serve("--max-keys", 2000)
    for stream in ("s", "totals"):
        server.call("PUT", f"/v1/streams/{stream}", {"retention": RETENTION})
    for name, fields in STANDING.items():
        server.define(name=name, **fields)
    readings = []
    with contextlib.closing(Receiver()) as dead:
        hook = server.call("POST", "/v1/queries/totals/webhooks", {"url": dead.url})
        began = time.monotonic()
        with Crowd(producer(server), tinkerer(server, dead.url)) as crowd:
            while time.monotonic() - began < MINUTES * 60 and crowd.wait(1):
                readings.append(Reading(memory(server) // MIB, disk(server) // MIB, descriptors(server)))
                if len(readings) % 60 == 0:
                    print(typical(readings[-60:]))
    print(f"{server.get('/v1/streams/s')['events']} events, {cpu_seconds(server):.0f} s of CPU")

    quarter = len(readings) // 4
    second, last = typical(readings[quarter:][:quarter]), typical(readings[-quarter:])
    assert last.resident_mib <= 1.1 * second.resident_mib
    assert last.stored_mib <= 1.25 * second.stored_mib
    assert last.descriptors <= second.descriptors + 4
    assert server.get(f"/v1/queries/totals/webhooks/{hook['id']}")["skipped"] > 0
    assert all(server.status(name)["results"] > 0 for name in STANDING)
