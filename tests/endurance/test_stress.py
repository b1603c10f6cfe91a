"""Everything at once, under tight limits: the test for the sanitizers, and for lost wake-ups."""

import itertools
import json
import random
import signal

from conftest import counting, eventually

from endurance.harness import LONG, Crowd, Session

SECONDS = 60 if LONG else 3
NAMES = ["a", "b", "c"]
KINDS = [
    {"key_by": ["key"], "window": {"type": "tumbling", "size": "1h"}},  # soon paused
    {"key_by": ["key"], "window": {"type": "sliding", "size": "4s", "slide": "1s"}, "into": "side"},
    {"key_by": ["key"], "window": {"type": "sliding", "size": "20m", "slide": "1s"}, "trigger": {"count": 9}},
    {"key_by": ["key % 7 AS k"], "window": {"type": "session", "gap": "2s"}, "start": "latest"},
    {"window": None, "aggregates": None, "into": "side", "retention": {"size": "1MiB"}},
    {"stream": "side", "time": "processing", "watermark": None, "window": {"type": "tumbling", "size": "20ms"}},
]


class Producer:
    def __init__(self, server, source, wait):
        self.session, self.path = Session(server), f"/v1/streams/s/events?source={source}&wait={wait}"
        self.random, self.numbers, self.accepted = random.Random(source), itertools.count(), 0

    def post(self):
        number = next(self.numbers)
        batch = [{"ts": number // 4, "key": self.random.randrange(10**6)} for _ in range(self.random.choice([1, 900]))]
        reply = self.session.request("POST", self.path, batch, {"Idempotency-Key": str(number)})
        assert reply.status in (200, 202, 429, 507), reply.body
        self.accepted += len(batch) if reply.status < 300 else 0


def meddler(server, seed, requests):
    """Makes requests of the kinds given, as method, path, body and the statuses that it may get."""
    session, chance = Session(server), random.Random(seed)

    def meddle():
        method, path, body, statuses = chance.choice(requests)
        reply = session.request(method, path, body)
        assert reply.status in statuses, f"{method} {path}: {reply.status} {reply.body[:500]!r}"

    return meddle


def requests_of_every_kind():
    changes, signals, reads = [], [], []
    for name in NAMES:
        path = f"/v1/queries/{name}"
        changes += [("PUT", path, counting(name=name, **kind), (200, 201, 404, 409)) for kind in KINDS]
        changes += [("DELETE", path, None, (204, 404)), ("DELETE", "/v1/streams/side", None, (204, 404, 409))]
        signals += [("POST", f"{path}/{signal}", None, (200, 404, 409)) for signal in ("flush", "fire")]
        parts = ["", "/windows?limit=5", "/results?limit=50", "/results?after=latest&wait=20ms", "/late?limit=5"]
        reads += [("GET", path + part, None, (200, 404, 409, 410, 429)) for part in parts]
    lists = ["/v1/queries", "/v1/streams", "/v1/streams/s/events?limit=3", "/metrics"]
    return changes, signals, reads + [("GET", path, None, (200,)) for path in lists]


def test_a_chain_counts_right_while_all_around_it_changes(serve):
    server = serve("--max-state", "512KiB", "--max-pending", "256KiB", "--max-keys", 100, "--threads", 3)
    server.call("PUT", "/v1/streams/s", {"retention": {"size": "1MiB"}})
    whole = {"time": None, "watermark": None, "window": {"type": "global"}}
    server.define(name="total", stream="copy", **whole)
    server.call("POST", "/v1/queries", {"name": "copy", "stream": "s", "into": "copy", "retention": {"size": "1MiB"}})
    producers = [Producer(server, f"p{i}", json.dumps(i == 0)) for i in range(3)]
    meddlers = [meddler(server, seed, requests) for seed in (1, 2) for requests in requests_of_every_kind()]
    with Crowd(*(each.post for each in producers), *meddlers) as crowd:
        crowd.wait(SECONDS)

    for name in NAMES:
        assert server.request("DELETE", f"/v1/queries/{name}").status in (204, 404)
    accepted = sum(each.accepted for each in producers)
    print(f"{accepted} events accepted, {server.get('/v1/streams/s')['refused']} batches refused")
    for how in (signal.SIGKILL, signal.SIGTERM, None):
        eventually(lambda: server.status("total")["events"] >= accepted)
        assert [each["values"]["n"] for each in server.get("/v1/queries/total/windows")["windows"]] == [accepted]
        if how:
            server.restart(how)
