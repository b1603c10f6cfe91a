"""What every endpoint shares: paths, parameters, methods and the ways to send a body."""

import pytest
from conftest import Reply


@pytest.mark.parametrize(
    ("path", "suggestion"),
    [
        ("/v1/queries/views/result", "/v1/queries/views/results"),
        ("/v1/stream/clicks/event", "/v1/streams/clicks/events"),
        ("/v1/query/views", "/v1/queries/views"),
        ("/queries", "/v1/queries"),
        ("/health", "/healthz"),
        ("/nothing/like/it", "/openapi.json"),
        ("/a" * 500, "/openapi.json"),
    ],
    ids=range(7),
)
def test_an_unknown_path_suggests_the_nearest(server, path, suggestion):
    assert suggestion in server.request("GET", path).problem(404)["detail"]


def test_a_wrong_method_lists_the_right_ones(server):
    reply = server.request("PATCH", "/v1/queries/q")
    reply.problem(405)
    assert set(reply.headers["Allow"].split(", ")) == {"GET", "HEAD", "PUT", "DELETE"}


def test_bad_parameters_and_names_say_what_is_wrong(server):
    server.define()
    for path, message in {
        "/v1/queries/q/results?limt=1": 'Did you mean "limit"',
        "/v1/queries/q/results?zzz=1": "after, limit, wait",
        "/v1/queries/q?x=1": "takes none",
        "/v1/queries/q/results?limit=1&limit=2": "twice",
        "/v1/queries/q/results?limit": "needs a value",
        "/v1/queries/q/results?limit=0": "from 1 to 100000",
        "/v1/queries/q/results?limit=100001": "from 1 to 100000",
        "/v1/queries/q/results?after=-1": "latest",
        "/v1/queries/q/results?after=18446744073709551615": "latest",
        "/v1/queries/q/results?wait=30": "unit",
        "/v1/queries/q/results?wait=6m": "5m",
        "/v1/queries/q/results?after=%FF": "latest",
        "/v1/queries/q%00x": "%00",
        "/v1/queries/q%2Fresults": "cannot be a query name",
        "/v1/streams/%zz": "hex digits",
        "/v1/streams/_s": "cannot be a stream name",
        "/v1/streams/" + "s" * 129: "cannot be a stream name",
    }.items():
        assert message in server.request("GET", path).problem(400)["detail"], path


def test_urls_as_clients_write_them(server):
    server.define(name="shop:q")
    for path in [
        "/v1/queries/shop%3Aq/results",
        "/v1/queries/shop:q/results/?",
        "/v1//queries/shop:q/results?&limit=1&",
    ]:
        assert server.get(path)["results"] == []


def test_head_and_errors_keep_the_connection(server):
    connection = server.connect()
    connection.connect()
    first_socket = connection.sock
    for method, path, body, status in [
        ("HEAD", "/healthz", None, 200),
        ("GET", "/nowhere", None, 404),
        ("POST", "/v1/streams/s/events", b"{oops", 400),
        ("POST", "/v1/streams/s/events", b"{}", 200),
    ]:
        connection.request(method, path, body)
        reply = Reply.read(connection)
        assert (reply.status, bool(reply.body)) == (status, method != "HEAD")
        assert connection.sock is first_socket


def expecting(length):
    head = "POST /v1/streams/s/events HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
    return f"{head}Content-Length: {length}\r\n\r\n".encode()


def test_expect_continue_is_answered_before_the_body(server):
    with server.socket() as client:
        client.sendall(expecting(2))
        assert client.recv(4096).startswith(b"HTTP/1.1 100 ")
        client.sendall(b"{}")
        assert client.recv(4096).startswith(b"HTTP/1.1 200 ")
    with server.socket() as client:
        client.sendall(expecting(10**12))
        assert client.recv(4096).startswith(b"HTTP/1.1 413 ")


def test_a_chunked_body_is_read_whole(server):
    chunks = (b'{"ts": %d}\n' % second * 100 for second in range(300))
    assert server.call("POST", "/v1/streams/s/events", chunks)["accepted"] == 30000


def test_pipelined_requests_are_answered_in_order(server):
    post = b"POST /v1/streams/s/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{}"
    with server.socket() as client:
        client.sendall(post * 3 + b"GET /v1/streams/s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
        replies = client.makefile("rb").read()
    assert replies.count(b"HTTP/1.1 200 ") == 4
    assert b'"batches":3' in replies
