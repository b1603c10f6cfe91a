"""Ten times the job may cost about ten times the CPU time and memory. Both sizes are measured in one run."""

import contextlib
import signal
import time

import pytest
from conftest import counting, eventually

from endurance.harness import MIB, Session, cpu_seconds, long_form, memory

pytestmark = long_form
MOST_GROWTH = 30  # larger tables miss the cache; anything quadratic would show as 100
NOISE_SECONDS = 0.02


class Costs(dict):
    """CPU seconds by step."""

    def __init__(self, server):
        self.server, self.peak = server, 0

    @contextlib.contextmanager
    def of(self, step):
        before = cpu_seconds(self.server)
        yield
        self[step] = cpu_seconds(self.server) - before
        self.peak = max(self.peak, memory(self.server, "VmHWM"))

    def restart(self):
        for how in (signal.SIGKILL, signal.SIGTERM):
            self.server.stop(how)
            self.server.start()
            eventually(lambda: b"catching_up" not in self.server.request("GET", "/v1/queries").body)
            self[f"start after {how.name}"] = cpu_seconds(self.server)


def events(first, count, ts=1):
    return "".join(f'{{"ts":{ts},"id":{number}}}\n' for number in range(first, first + count))


def batch(server, costs, times):
    server.define(key_by=["id % 100 AS k"], aggregates={"n": "count(*)", "m": "median(id)"})
    with costs.of("post"):
        server.call("POST", "/v1/streams/s/events", events(0, 200_000 * times))
    with costs.of("flush"):
        server.call("POST", "/v1/queries/q/flush")


def keys(server, costs, times):
    server.define(key_by=["id"])
    server.define(name="sessions", key_by=["id"], window={"type": "session", "gap": "5s"})
    with costs.of("post"):
        for first in range(0, 200_000 * times, 10_000):
            server.call("POST", "/v1/streams/s/events", events(first, 10_000))
    costs.restart()
    with costs.of("fire"):
        assert server.post(100)["queries"]["q"]["results"] == 200_000 * times


def history(server, costs, times):
    server.define(key_by=["id"])
    session = Session(server)
    with costs.of("post"):
        for number in range(5000 * times):
            body, key = events(0, 20, ts=number), {"Idempotency-Key": str(number)}
            assert session.request("POST", "/v1/streams/s/events?wait=false", body, key).status == 202
    costs.restart()
    with costs.of("backfill"):
        server.define(name="again", key_by=["id"])
    with costs.of("read"):
        assert len(server.results("again")) == 20 * (500 * times - 1)


def queries(server, costs, count, stream_of):
    session, streams = Session(server), sorted({stream_of(number) for number in range(count)})
    watermark = {"delay": "0s", "quiet_after": "1s"}
    with costs.of("create"):
        for number in range(count):
            session.expect(
                201, "POST", "/v1/queries", counting(name=f"q{number}", stream=stream_of(number), watermark=watermark)
            )
    with costs.of("post, and fire by the clock"):
        for stream in streams:
            session.expect(200, "POST", f"/v1/streams/{stream}/events", b'{"ts": 9}')
        time.sleep(3)
    with costs.of("list"):
        assert [each["status"]["results"] for each in server.get("/v1/queries")["queries"]] == [1] * count
        assert len(server.get("/v1/streams")["streams"]) == len(streams)
        session.expect(200, "GET", "/metrics")
    costs.restart()
    session = Session(server)
    with costs.of("delete"):
        for path in [f"queries/q{number}" for number in range(count)] + [f"streams/{name}" for name in streams]:
            session.expect(204, "DELETE", f"/v1/{path}")


def queries_and_streams(server, costs, times):
    queries(server, costs, 1000 * times, lambda number: f"s{number}")


def queries_on_one_stream(server, costs, times):
    queries(server, costs, 1000 * times, lambda _: "s")


@pytest.mark.parametrize("job", [batch, keys, history, queries_and_streams, queries_on_one_stream])
def test_cost_follows_the_job(serve, job):
    small, large = Costs(serve()), Costs(serve())
    job(small.server, small, 1)
    job(large.server, large, 10)
    print(f"\n{job.__name__}: {small.peak // MIB} MiB, then {large.peak // MIB} MiB")
    for step in small:
        print(f"  {step}: {small[step]:.3f} s, then {large[step]:.3f} s")
    assert large.peak < 12 * small.peak
    assert [step for step in small if large[step] > MOST_GROWTH * max(small[step], NOISE_SECONDS)] == []
