"""Each limit, at its default, on a server that the kernel kills past 1.5 GiB of memory or a budget of CPU time."""

import gzip
import json
import resource

import pytest
from conftest import Reply, counting, eventually

from endurance.harness import MIB, Session, cpu_seconds, long_form, memory

pytestmark = long_form
EVENTS = "/v1/streams/s/events"
LIMIT = 10_000


@pytest.fixture
def capped(serve):
    def start(*options, seconds):
        server = serve("--threads", 2, *options)
        cap(server, seconds)
        return server

    return start


def cap(server, seconds):
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (1536 * MIB,) * 2)
    resource.prlimit(server.process.pid, resource.RLIMIT_CPU, (seconds,) * 2)


def refused(server, status, words, *request):
    before = cpu_seconds(server)
    problem = server.request(*request).problem(status)
    assert words in problem["detail"]
    spent, peak = cpu_seconds(server) - before, memory(server, "VmHWM")
    print(f"{status} for {words} after {1000 * spent:.0f} ms of CPU, in {peak // MIB} MiB")


def zstd_of_spaces(blocks):
    """A frame of run-length blocks, each four bytes that stand for 128 KiB."""
    block = (128 << 10 << 3 | 2).to_bytes(3, "little") + b" "
    return b"\x28\xb5\x2f\xfd\x00\x58" + block * blocks + b"\x01\x00\x00"


def test_bodies(capped):
    server = capped(seconds=5)
    refused(server, 413, "64MiB", "POST", EVENTS, b" " * (64 * MIB + 1))
    refused(server, 413, "64MiB", "POST", EVENTS, gzip.compress(b" " * 16 * MIB) * 1000, {"Content-Encoding": "gzip"})
    refused(server, 413, "64MiB", "POST", EVENTS, zstd_of_spaces(800_000), {"Content-Encoding": "zstd"})
    refused(server, 413, "256KiB", "POST", "/v1/queries", b" " * (64 * MIB))


def test_the_largest_batch_of_the_smallest_events(capped):
    server = capped(seconds=30)
    server.define(time=None, watermark=None, window={"type": "global"})
    assert server.call("POST", EVENTS, b"{}" * (32 * MIB))["accepted"] == 32 * MIB


def test_nesting(capped):
    server = capped(seconds=5)
    refused(server, 400, "256", "POST", EVENTS, b'{"a":' + b"[" * (60 * MIB))
    refused(server, 400, "256", "POST", "/v1/queries", b'{"name":' + b"[" * 200_000)
    for expression in ("(" * 100_000 + "1" + ")" * 100_000, "NOT " * 50_000 + "a", "- " * 100_000 + "a"):
        refused(server, 400, "256", "POST", "/v1/queries", counting(where=expression))


def test_windows_per_event(capped):
    server = capped(seconds=5)
    for window in ({"type": "sliding", "slide": "1ms"}, {"type": "cumulating", "step": "1ms"}):
        refused(server, 400, "100000", "POST", "/v1/queries", counting(window=window | {"size": "52w"}))
    server.define(window={"type": "sliding", "size": "100s", "slide": "1ms"})
    assert server.post(1, 1000)["queries"]["q"]["results"] == 100_000


def test_queries_and_streams(capped):
    server = capped(seconds=60)
    session = Session(server)
    for number in range(LIMIT):
        session.expect(201, "POST", "/v1/queries", counting(name=f"q{number}", stream=f"s{number}"))
    refused(server, 409, "10000 queries", "POST", "/v1/queries", counting(stream="s1"))
    refused(server, 409, "10000 streams", "POST", EVENTS, b"{}")
    refused(server, 404, "no query", "GET", "/v1/queries/q10000")


def test_connections(capped):
    server = capped(seconds=30)
    server.define()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    sender = Session(server)
    sender.expect(200, "GET", "/healthz")
    polls = [server.send("GET", "/v1/queries/q/results?wait=5m") for _ in range(LIMIT - 1)]
    eventually(lambda: len(server.sockets()) > LIMIT)
    refused(server, 503, "10000 connections", "GET", "/healthz")
    sender.expect(200, "POST", EVENTS, [{"ts": 1}, {"ts": 12}])
    assert all(Reply.read(poll).json()["next"] == 1 for poll in polls)


def test_sources(capped):
    server = capped(seconds=30)
    server.define()
    session = Session(server)
    for number in range(2 * LIMIT):
        session.expect(202, "POST", f"{EVENTS}?source=h{number}&wait=false", b'{"ts": 1}')
    server.post(1, source=f"h{LIMIT}")
    for sources in (server.get("/v1/streams/s")["sources"], server.status()["sources"]):
        assert {each["name"] for each in sources} == {f"h{number}" for number in range(LIMIT, 2 * LIMIT)}


def test_the_backlog_of_a_slow_query(capped):
    server = capped(seconds=60)
    server.define(window={"type": "sliding", "size": "10s", "slide": "1s"}, trigger={"count": 10**9})
    body = b'{"ts":1}' * MIB

    def crowd_in():
        senders = [server.send("POST", f"{EVENTS}?wait=false", body) for _ in range(20)]
        return next((reply for reply in [Reply.read(sender) for sender in senders] if reply.status == 429), None)

    assert eventually(crowd_in).headers["Retry-After"] == "1"
    print(f"{memory(server, 'VmHWM') // MIB} MiB at most")


@pytest.mark.parametrize(
    "fields",
    [
        {"key_by": ["id"], "window": {"type": "sliding", "size": "1d", "slide": "1s"}, "trigger": {"count": 9}},
        {"key_by": ["left.id AS a", "right.id AS b"], "join": {"stream": "s", "on": ["ts"], "within": ["0s", "1s"]}},
    ],
    ids=["overlap", "join"],
)
def test_a_small_batch_that_would_open_a_hundred_million_windows(capped, fields):
    server = capped("--max-state", "128MiB", seconds=30)
    server.define(**fields)
    server.call("POST", EVENTS, "".join(json.dumps({"ts": 1, "id": number}) for number in range(10_000)))
    server.post(100)
    assert server.status()["state"] == "paused"
    print(f"paused after {cpu_seconds(server):.1f} s of CPU, {memory(server, 'VmHWM') // MIB} MiB at most")
    server.crash_and_restart()
    assert server.status()["state"] == "paused"
