"""Reading feeds: pages, long-polls, formats and server-sent events."""

import csv
import io
import json
import socket

import pytest
from conftest import Reply, counting, eventually

RESULTS = "/v1/queries/q/results"
EVENT_STREAM = {"Accept": "text/event-stream"}


@pytest.fixture
def echo(server):
    """A server whose query gives one result for each event."""
    server.define(time=None, watermark=None, window=None, aggregates=None)
    return server


def seqs(entries):
    return [entry["seq"] for entry in entries]


def next_block(stream):
    lines = []
    while (line := stream.readline()) != b"\n":
        assert line, "the stream ended"
        lines.append(line.decode().rstrip("\n"))
    return lines


def next_event(stream):
    while len(block := next_block(stream)) == 1:
        assert block[0].startswith(":")
    identity, data = block
    entry = json.loads(data.removeprefix("data: "))
    assert identity == f"id: {entry['seq']}"
    return entry


def table(server, path=RESULTS):
    reply = server.request("GET", path, headers={"Accept": "text/csv"})
    assert reply.headers["Content-Type"] == "text/csv; charset=utf-8"
    return list(csv.reader(io.StringIO(reply.body.decode(), newline="")))


def test_cursors(echo):
    echo.post(*range(1200))
    first = echo.get(RESULTS)
    assert (seqs(first["results"]), first["next"]) == (list(range(1, 1001)), 1000)
    assert seqs(echo.get(RESULTS + "?after=7&limit=2")["results"]) == [8, 9]
    latest = echo.get(RESULTS + "?after=latest")
    assert (latest["results"], latest["next"]) == ([], 1200)
    assert "1200" in echo.request("GET", RESULTS + "?after=1201").problem(410)["detail"]
    assert echo.get("/v1/queries/q/late") == {"late": [], "next": 0}


def test_an_empty_page_says_what_it_waits_for(server):
    server.define()
    server.post(1, 2, 3)
    for path in [RESULTS, RESULTS + "?wait=20ms"]:
        page = server.get(path)
        assert (page["results"], page["next"]) == ([], 0)
        assert "00:00:10" in page["waiting_for"]


def test_a_large_page_is_the_same_in_every_format(echo):
    echo.post(*({"n": n, "pad": "x" * 50} for n in range(30000)))
    path, expected = RESULTS + "?after=5&limit=25000", list(range(6, 25006))
    page = echo.request("GET", path)
    assert page.headers["Transfer-Encoding"] == "chunked"
    assert (seqs(page.json()["results"]), page.json()["next"]) == (expected, 25005)
    lines = echo.request("GET", path, headers={"Accept": "text/csv;q=0.5, application/x-ndjson"})
    assert lines.headers["Tidemark-Next"] == "25005"
    assert [json.loads(line) for line in lines.body.splitlines()] == page.json()["results"]
    assert [int(row[0]) for row in table(echo, path)[1:]] == expected
    assert echo.request("GET", path, headers=EVENT_STREAM).body.count(b"\ndata: ") == 25000
    with echo.socket() as old_client:
        old_client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        assert old_client.makefile("rb").read().endswith(page.body)


def test_csv_keeps_formulas_as_text(server):
    server.define(key_by=["page AS `=page`"], aggregates={"low": "min(x)"})
    pages = ["=1+1", "+1", "-1", "@x", "\t=1", "  =1", "＝1", 'a,"b"\nc', "a;=1", "é"]
    server.post(*({"ts": 1, "page": page, "x": -2.5} for page in pages), 12)
    heading, *rows = table(server)
    assert heading == ["seq", "window_start", "window_end", "'=page", "low", "timing", "final", "replaces"]
    assert {row[3] for row in rows} == {"'" + page for page in pages[:7]} | set(pages[7:])
    assert {tuple(row[4:]) for row in rows} == {("-2.5", "on_time", "true", "")}
    server.post(2)
    late = dict(zip(*table(server, "/v1/queries/q/late"), strict=True))
    assert (late["reason"], late["time"], late["event"]) == ("late", "1970-01-01T00:00:02.000Z", '{"ts":2}')


def test_csv_repeats_its_heading_when_the_columns_change(echo):
    echo.post(1)
    echo.call("PUT", "/v1/queries/q", {"stream": "s", "select": {"twice": "ts * 2"}})
    echo.get(RESULTS + "?after=1&wait=20s")
    assert [row[3:4] for row in table(echo)] == [["event"], ['{"ts":1}'], [], ["twice"], ["2"]]


def test_csv_tells_a_replaced_querys_results_from_the_former_ones(server):
    server.define()
    server.post(1, 12)
    for lateness in ("1s", "2s"):
        server.call("PUT", "/v1/queries/q", counting(allowed_lateness=lateness))
        server.await_running()
    assert [row[3:] for row in table(server)] == [
        ["n", "timing", "final", "replaces"],
        ["1", "on_time", "true", ""],
        [],
        ["n", "timing", "final", "replaces", "generation"],
        ["1", "on_time", "true", "", "2"],
        ["1", "on_time", "true", "", "3"],
    ]


def test_one_firing_answers_every_long_poll(server):
    server.define()
    polls = [server.send("GET", RESULTS + "?wait=1m") for _ in range(300)]
    server.post(1, 12)
    assert [seqs(Reply.read(poll).json()["results"]) for poll in polls] == [[1]] * 300


def test_deleting_a_query_ends_its_readers(echo):
    poll = echo.send("GET", RESULTS + "?wait=1m")
    stream = echo.send("GET", RESULTS, headers=EVENT_STREAM).getresponse()
    echo.call("DELETE", "/v1/queries/q")
    Reply.read(poll).problem(404)
    assert stream.read() == b": connected\n\n"


@pytest.mark.parametrize("headers", [{}, EVENT_STREAM])
def test_a_reader_that_leaves_frees_its_connection(echo, headers):
    before = echo.sockets()
    readers = [echo.send("GET", RESULTS + "?wait=5m", headers=headers) for _ in range(20)]
    eventually(lambda: len(echo.sockets() - before) == 20)
    echo.get("/healthz")
    for reader in readers:
        reader.close()
    eventually(lambda: echo.sockets() <= before)


def test_events_arrive_as_they_happen_and_resume(echo):
    echo.post(1)
    stream = echo.send("GET", RESULTS + "?after=latest", headers=EVENT_STREAM).getresponse()
    assert stream.headers["Content-Type"] == "text/event-stream"
    assert next_block(stream) == [": connected", "id: 1"]
    for number in (2, 3):
        echo.post({"text": f"line\n\ndata: {number}"})
        assert next_event(stream)["values"] == {"text": f"line\n\ndata: {number}"}
    resumed = echo.send("GET", RESULTS + "?after=latest", headers=EVENT_STREAM | {"Last-Event-ID": "2"}).getresponse()
    assert next_event(resumed)["seq"] == 3
    echo.request("GET", RESULTS, headers=EVENT_STREAM | {"Last-Event-ID": "9"}).problem(410)


def test_a_silent_event_stream_has_heartbeats(server):
    server.define()
    stream = server.send("GET", "/v1/queries/q/late?wait=100ms", headers=EVENT_STREAM).getresponse()
    assert [next_block(stream) for _ in range(3)] == [[": connected"], [": heartbeat"], [": heartbeat"]]
    server.post({})
    assert next_event(stream)["reason"] == "invalid"


def test_a_reader_that_stalls_holds_nobody_up_and_misses_nothing(echo):
    stalled = echo.send("GET", RESULTS + "?limit=12000", headers=EVENT_STREAM)
    stalled.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 128 << 10)
    for _ in range(12):
        echo.post(*[{"pad": "x" * 1000}] * 1000)
    ids = [line for line in Reply.read(stalled).body.splitlines() if line.startswith(b"id: ")]
    assert ids == [b"id: %d" % seq for seq in range(1, 12001)]


def test_head_of_a_streamed_reply_has_nothing_after_its_headers(server):
    server.define()
    with server.socket() as client, client.makefile("rb") as reply:
        client.sendall(b"HEAD /v1/queries/q/results HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n\r\n")
        assert reply.readline().startswith(b"HTTP/1.1 200 ")
        headers = list(iter(reply.readline, b"\r\n"))
        assert b"Content-Type: text/event-stream\r\n" in headers
        assert reply.read(1) == b""
