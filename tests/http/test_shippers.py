"""Bodies and headers of the shape that Fluent Bit and Vector send with the settings in docs/shippers.md."""

import gzip
import subprocess

import pytest

WINDOW = {"start": "2026-05-01T10:00:00.000Z", "end": "2026-05-01T10:00:10.000Z"}


def fluent_bit(second, size):
    record = f'{{"date":{1777629600 + second}.250731,"code":"200","size":"{size}","log":"GET \\/ HTTP\\/1.1\\n"}}'
    return gzip.compress(f"[{record}]".encode()), "gzip"


def vector(second, size):
    record = (
        f'{{"file":"/var/log/app/a.json","host":"web","message":"{{\\"size\\":{size}}}","size":{size},'
        f'"source_type":"file","timestamp":"2026-05-01T10:00:{second:02}.250731889Z"}}'
    )
    return subprocess.run(["zstd"], input=f"[{record}]".encode(), capture_output=True, check=True).stdout, "zstd"


@pytest.mark.parametrize(("shipper", "field"), [(fluent_bit, "date"), (vector, "timestamp")])
def test_a_host_that_is_behind_holds_the_window_open(serve, shipper, field):
    server = serve("--token", "all-rights-token", "--ingest-token", "ingest-only-token")
    server.headers = {"Authorization": "Bearer all-rights-token"}
    server.define(time={"field": field}, aggregates={"bytes": "sum(size)"})
    for host, second, size in [("web-1.example", 1, 1), ("web-2", 2, 20), ("web-2", 30, 5), ("web-1.example", 9, 300)]:
        body, encoding = shipper(second, size)
        headers = {
            "Authorization": "Bearer ingest-only-token",
            "Content-Type": "application/json",
            "Content-Encoding": encoding,
        }
        server.call("POST", f"/v1/streams/s/events?source={host}", body, headers)
    assert server.results() == []
    server.call("POST", "/v1/streams/s/events?source=web-1.example", shipper(11, 0)[0], headers)
    assert [(result["window"], result["values"]) for result in server.results()] == [(WINDOW, {"bytes": 321})]


def test_fluent_bit_left_at_its_default_format_is_told_to_send_json(server):
    packed = b"\x92\xd7\x00\x69\xf4\x79\xa0\x00\x00\x00\x00\x81\xa3log\xa2hi"
    reply = server.request("POST", "/v1/streams/s/events", packed, {"Content-Type": "application/msgpack"})
    assert "send JSON" in reply.problem(400)["detail"]
