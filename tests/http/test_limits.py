"""Limits on bodies, uploads and connections."""

import gzip
import http.client
import resource
import socket

from conftest import PATIENCE, Reply, eventually

EVENTS = "/v1/streams/s/events"


def start_upload(server, length):
    """Returns once the server has admitted the upload."""
    client = server.socket()
    head = f"POST {EVENTS} HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: {length}\r\n\r\n"
    client.sendall(head.encode())
    assert client.recv(4096).startswith(b"HTTP/1.1 100 ")
    return client


def test_the_body_limit_is_exact_however_the_body_comes(serve):
    server = serve("--max-body", "100KiB")
    for size, status in [(100 << 10, 200), ((100 << 10) + 1, 413)]:
        body = b"{}".ljust(size)
        assert server.request("POST", EVENTS, body).status == status
        assert server.request("POST", EVENTS, iter([body[:999], body[999:]])).status == status
        assert server.request("POST", EVENTS, gzip.compress(body), {"Content-Encoding": "gzip"}).status == status
    stream = server.get("/v1/streams/s")
    assert (stream["batches"], stream["refused"]) == (3, 3)
    assert "--max-body" in stream["last_refusal"]


def test_a_client_that_is_still_sending_gets_its_refusal(serve):
    server = serve("--max-body", "1MiB")
    before = server.sockets()
    assert "1MiB" in server.request("POST", EVENTS, b" " * (30 << 20)).problem(413)["detail"]
    server.request("POST", "/v1/streams/s/event", b" " * (30 << 20)).problem(404)
    eventually(lambda: server.sockets() <= before)


def test_a_definition_has_its_own_limit(server):
    assert "256KiB" in server.request("POST", "/v1/queries", b" " * ((256 << 10) + 1)).problem(413)["detail"]


def test_uploads_share_a_budget(serve):
    server = serve("--max-body", "1MiB", "--max-uploads", "1MiB")
    body = b"{}".ljust(600 << 10)
    with start_upload(server, len(body)) as first:
        for refused in [server.request("POST", EVENTS, body), server.request("POST", EVENTS, iter([body]))]:
            assert "--max-uploads" in refused.problem(429)["detail"]
            assert refused.headers["Retry-After"] == "1"
        assert server.post(1)["accepted"] == 1
        first.sendall(body)
        assert first.recv(4096).startswith(b"HTTP/1.1 200 ")
    start_upload(server, 1 << 20).close()
    eventually(lambda: server.request("POST", EVENTS, body).status == 200)


def test_an_abandoned_upload_frees_its_budget_at_once(serve):
    server = serve("--max-body", "1MiB", "--max-uploads", "1MiB")
    with start_upload(server, 1 << 20) as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)  # the last bytes and the close arrive together
        client.sendall(b" " * 1000)
    assert eventually(lambda: server.request("POST", EVENTS, b" " * (1 << 20)).status == 200, patience=10)


def test_a_waiting_reader_holds_no_upload_budget(serve):
    server = serve("--max-body", "256KiB", "--max-uploads", "256KiB")
    server.define()
    body = b"{}".ljust(200 << 10)
    with server.send("GET", "/v1/queries/q/results", body, {"Accept": "text/event-stream"}).getresponse() as events:
        assert events.readline() == b": connected\n"
        assert server.call("POST", EVENTS, body)["accepted"] == 1


def test_a_stalled_upload_is_dropped_but_a_long_poll_is_not(serve):
    server = serve("--client-timeout", "1s", "--max-body", "1MiB", "--max-uploads", "1MiB")
    server.define()
    poll = server.send("GET", "/v1/queries/q/results?wait=1m")
    with start_upload(server, 1 << 20) as stalled:
        stalled.sendall(b'{"ts": 2}')
        assert stalled.recv(4096) == b""
    server.call("POST", EVENTS, b'{"ts": 1} {"ts": 12}'.ljust(1 << 20))
    assert Reply.read(poll).json()["results"][0]["values"] == {"n": 1}


def test_a_trickling_upload_is_dropped(serve):
    with start_upload(serve("--client-timeout", "1s"), 1 << 20) as trickle:

        def is_dropped():
            try:
                trickle.sendall(b" ")
            except OSError:
                return True
            return False

        assert eventually(is_dropped)


def test_connections_past_the_limit_are_told_so(serve):
    server = serve("--max-connections", "5")
    held = [server.send("GET", "/healthz") for _ in range(5)]
    assert [Reply.read(connection).status for connection in held] == [200] * 5
    refused = server.request("GET", "/healthz")
    assert "5 connections" in refused.problem(503)["detail"]
    assert (refused.headers["Retry-After"], refused.headers["Connection"]) == ("1", "close")
    crowd = [server.send("GET", "/healthz") for _ in range(200)]
    assert {Reply.read(connection).status for connection in crowd} == {503}
    held.pop().close()
    eventually(lambda: server.request("GET", "/healthz").status == 200)


def test_large_headers_fit_on_every_connection(serve):
    server = serve("--threads", 1)
    held = [server.send("GET", "/healthz", headers={"Cookie": "x" * (12 << 10)}) for _ in range(20)]
    assert {Reply.read(connection).status for connection in held} == {200}


def test_the_limit_on_open_files_is_raised(serve):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (512, hard))
    try:
        server = serve()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    assert resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE) == (hard, hard)


def test_what_is_not_http_harms_nobody(server):
    post = b"POST /v1/streams/s/events HTTP/1.1\r\nHost: localhost\r\n"
    for request in [
        b"\x16\x03\x01\x02\x00\r\n\r\n",
        post + b"Content-Length: -1\r\n\r\n",
        post + b"Content-Length: 99999999999999999999999\r\n\r\n",
        post + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n",
        post + b"X: " + b"x" * 300000 + b"\r\n\r\n",
    ]:
        with server.socket() as client:
            try:
                client.sendall(request)
                reply = http.client.HTTPResponse(client)
                reply.begin()
            except ConnectionError:
                continue
            assert 400 <= reply.status < 500
    assert server.post(1)["batch"] == 1


def test_a_paused_query_fills_its_stream_and_resumes_with_more_memory(serve):
    server = serve("--max-state", "64KiB")
    server.call("PUT", "/v1/streams/s", {"retention": {"size": "1MiB"}})
    server.define(key_by=["id"])
    batch = [{"ts": 1, "id": number} for number in range(10000)]
    refused = eventually(lambda: (reply := server.request("POST", EVENTS, batch)).status != 200 and reply)
    assert '"q"' in refused.problem(507)["detail"]
    assert int(refused.headers["Retry-After"]) > 0
    assert server.status()["state"] == "paused"
    assert "--max-state" in server.status()["reason"]
    server.options = []
    server.restart()
    assert server.status()["events"] == server.get("/v1/streams/s")["events"]


def test_a_failed_store_acknowledges_nothing_and_exits_1(server):
    server.post(1)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (64 << 10, 64 << 10))
    assert server.request("POST", EVENTS, b"{}".ljust(1 << 20)).status in (500, 503)
    assert server.process.wait(PATIENCE) == 1
    assert "the store failed" in server.log()
    server.start()
    assert server.get("/v1/streams/s")["events"] == 1


def test_past_the_backlog_batches_are_refused_and_not_stored(serve):
    server = serve("--max-pending", "1KiB")

    def crowd_in():
        senders = [server.send("POST", EVENTS, b"{}".ljust(8 << 10)) for _ in range(40)]
        replies.extend(Reply.read(sender) for sender in senders)
        return next((reply for reply in replies if reply.status != 200), None)

    replies = []
    refused = eventually(crowd_in)
    refused.problem(429)
    assert refused.headers["Retry-After"] == "1"
    assert server.get("/v1/streams/s")["events"] == sum(reply.status == 200 for reply in replies)
