"""Batches, watermarks and signals, and their receipts."""

import gzip
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT, eventually

EVENTS = "/v1/streams/s/events"
JSON_SUITE = ROOT.parent / "shared/data/json-suite"


def zstd(content):
    """One frame with one stored block."""
    return b"\x28\xb5\x2f\xfd\x20" + bytes([len(content)]) + (len(content) << 3 | 1).to_bytes(3, "little") + content


def counts(server):
    return [(result["window"]["start"][17:19], result["values"]["n"]) for result in server.results()]


def test_a_receipt_counts_what_the_batch_did(server):
    server.define()
    server.post(11)
    receipt = server.post(1, 25, {"no": "time"})
    outcome = receipt["queries"]["q"]
    assert "ts" in outcome.pop("detail")
    assert outcome == {"results": 1, "late": 1, "future": 0, "invalid": 1, "watermark": "1970-01-01T00:00:24.999Z"}
    assert (receipt["accepted"], receipt["batch"]) == (3, 2)


def test_without_waiting_the_reply_is_202(server):
    server.define()
    reply = server.request("POST", EVENTS + "?wait=False", [{"ts": 1}, {"ts": 12}])
    assert (reply.status, reply.json()) == (202, {"accepted": 2, "batch": 1})
    assert eventually(lambda: counts(server)) == [("00", 1)]


def test_bodies_as_people_send_them(server):
    lines = b'{"a": 1}\n{"a": 2}\n'
    for body, headers in [
        (b'[{"a": 1}, {"a": 2}]', {"Content-Type": "application/x-www-form-urlencoded"}),
        (b'\xef\xbb\xbf{"a": 1}\r\n\r\n{\n  "a": 2\n}', {}),
        (lines, {"Content-Type": "text/csv", "Content-Encoding": "identity"}),
        (gzip.compress(lines[:5]) + gzip.compress(lines[5:]), {"Content-Encoding": "GZIP"}),
        (zstd(lines), {"Content-Encoding": "zstd"}),
    ]:
        assert server.call("POST", EVENTS, body, headers)["accepted"] == 2
        assert server.get(EVENTS + "?limit=2")["events"] == [{"a": 1}, {"a": 2}]
    assert server.call("POST", EVENTS, b"")["accepted"] == 0
    assert server.call("POST", EVENTS, b"", {"Content-Encoding": "gzip"})["accepted"] == 0


def test_a_bad_batch_stores_nothing_and_says_why(server):
    server.post(1)
    assert server.request("POST", EVENTS, b'{"ts": 1}\n{"ts": 2}\n{"ts": }').problem(400)["line"] == 3
    for body, headers, status, message in [
        (b"ts,page\n1,/a", {"Content-Type": "text/csv"}, 400, "send JSON"),
        (b"\x81\xa2ts\x01", {"Content-Type": "application/msgpack"}, 400, "send JSON"),
        (gzip.compress(b"{}"), {}, 400, "Content-Encoding"),
        (gzip.compress(b"{}")[:-3], {"Content-Encoding": "gzip"}, 400, "gzip"),
        (b"{}", {"Content-Encoding": "br"}, 415, "gzip, zstd"),
        (b"{}", {"Idempotency-Key": "k" * 256}, 400, "255"),
    ]:
        assert message in server.request("POST", EVENTS, body, headers).problem(status)["detail"]
    assert "source name" in server.request("POST", EVENTS + "?source=a+b", b"{}").problem(400)["detail"]
    assert "true or false" in server.request("POST", EVENTS + "?hold=maybe", b"{}").problem(400)["detail"]
    assert server.get("/v1/streams/s")["events"] == 1


@pytest.mark.skipif(not JSON_SUITE.is_dir(), reason="JSONTestSuite's files are not beside the checkout")
def test_the_json_suite_as_a_fields_value(server):
    files = sorted(JSON_SUITE.rglob("[yn]_*.json"))
    assert len(files) > 200
    statuses = {file.name: server.request("POST", EVENTS, b'{"v":' + file.read_bytes() + b"}").status for file in files}
    assert statuses == {name: 200 if name[0] == "y" else 400 for name in statuses}


def test_an_idempotency_key_counts_once_also_after_a_crash(server):
    key = {"Idempotency-Key": "k1"}
    with ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(lambda _: server.call("POST", EVENTS, {"ts": 1}, key), range(8)))
    assert sum("duplicate" not in receipt for receipt in receipts) == 1
    server.crash_and_restart()
    again = server.request("POST", EVENTS + "?wait=false", {"ts": 1}, {"Idempotency-Key": '"k1"'})
    assert (again.status, again.json()["duplicate"]) == (200, True)
    server.request("POST", EVENTS, {"ts": 2}, key).problem(422)
    assert "duplicate" not in server.call("POST", EVENTS + "?source=other", {"ts": 1}, key)
    assert server.get("/v1/streams/s")["events"] == 2


def test_held_batches_may_come_in_any_order(server):
    server.define()
    server.post(25, hold="true")
    server.post(1, hold="true")
    assert counts(server) == []
    server.post()
    assert counts(server) == [("00", 1)]


def test_an_explicit_watermark_fires_windows(server):
    server.define(watermark={"delay": "1h"})
    server.post(1, 11)
    path = "/v1/streams/s/watermark"
    assert server.call("POST", path, {"time": 9998})["queries"]["q"]["results"] == 0
    assert server.call("POST", path, {"time": 9999})["queries"]["q"]["results"] == 1
    assert server.call("POST", path, {"time": "1970-01-01T00:00:20Z"})["queries"]["q"]["results"] == 1
    for body in [{}, {"time": True}, {"time": "soon"}, {"time": 1e300}, {"time": 1, "tim": 1}, [1]]:
        server.request("POST", path, body).problem(400)
    assert "ahead" in server.request("POST", path, {"time": (time.time() + 600) * 1000}).problem(400)["detail"]


def test_fire_leaves_a_window_open_and_flush_closes_it(server):
    server.define()
    server.post(1)
    server.call("POST", "/v1/queries/q/fire")
    server.post(2)
    server.call("POST", "/v1/queries/q/flush")
    shown = [(result["timing"], result["final"], result["values"]["n"]) for result in server.results()]
    assert shown == [("early", False, 1), ("on_time", True, 2)]


def test_after_a_crash_a_fired_window_stays_fired(server):
    server.define()
    server.post(1)
    server.post(12)
    before = server.results()
    server.crash_and_restart()
    assert server.post(3)["queries"]["q"]["late"] == 1
    assert server.results() == before
    assert counts(server) == [("00", 1)]
    assert [(entry["reason"], entry["event"]) for entry in server.late()] == [("late", {"ts": 3})]


def test_keys_beyond_a_doubles_precision_stay_apart(server):
    server.define(key_by=["id"])
    server.post({"ts": 1, "id": 2**53}, {"ts": 1, "id": 2**53 + 1}, 12)
    body = server.request("GET", "/v1/queries/q/results").body
    assert b'{"id":9007199254740992}' in body
    assert b'{"id":9007199254740993}' in body


def test_a_quiet_stream_closes_its_last_window_on_the_real_clock(server):
    server.define(watermark={"delay": "0s", "quiet_after": "100ms"})
    server.post(1, 2, 9.9)
    assert [result["values"] for result in server.get("/v1/queries/q/results?wait=20s")["results"]] == [{"n": 3}]
