"""The catalog: queries and streams."""

from conftest import counting


def test_a_query_is_created_once(server):
    created = server.request("POST", "/v1/queries", counting())
    assert (created.status, created.headers["Location"]) == (201, "/v1/queries/q")
    assert server.request("POST", "/v1/queries", counting()).status == 200
    server.request("POST", "/v1/queries", counting(key_by=["page"])).problem(409)


def test_a_query_shows_its_defaults_and_can_be_posted_back(server):
    server.define(watermark=None)
    shown = server.get("/v1/queries/q")
    assert (shown["watermark"]["delay"], shown["generation"], shown["status"]["state"]) == ("30s", 1, "running")
    assert server.request("POST", "/v1/queries", shown).status == 200


def test_a_bad_definition_points_at_its_place(server):
    bad = counting(window={"type": "tumbling", "size": 10})
    assert server.request("POST", "/v1/queries", bad).problem(400)["pointer"] == "/window/size"
    server.request("POST", "/v1/queries", b"").problem(400)
    assert server.get("/v1/queries") == {"queries": []}


def test_a_deleted_query_is_gone_from_every_endpoint(server):
    server.define()
    deleted = server.request("DELETE", "/v1/queries/q")
    assert (deleted.status, deleted.body) == (204, b"")
    for path in ["", "/results", "/late?wait=1m", "/windows"]:
        server.request("GET", f"/v1/queries/q{path}").problem(404)
    for method, path in [("DELETE", ""), ("POST", "/flush"), ("POST", "/fire")]:
        server.request(method, f"/v1/queries/q{path}").problem(404)


def test_a_long_list_is_streamed_in_order_of_name(server):
    names = [f"q{number:02}" for number in range(12)]
    for name in reversed(names):
        server.define(name=name, where=f"page <> '{'x' * 60000}'")
    reply = server.request("GET", "/v1/queries")
    assert reply.headers["Transfer-Encoding"] == "chunked"
    assert [query["name"] for query in reply.json()["queries"]] == names


def test_put_creates_and_replaces(server):
    assert server.request("PUT", "/v1/queries/q", counting(name=None)).status == 201
    server.await_running()
    server.post(1, 2, 12)
    assert server.call("PUT", "/v1/queries/q", counting())["generation"] == 1
    assert server.call("PUT", "/v1/queries/q", counting(aggregates={"last": "max(ts)"}))["generation"] == 2
    server.get("/v1/queries/q/results?after=1&wait=20s")
    shown = [(result["seq"], result.get("generation"), result["values"]) for result in server.results()]
    assert shown == [(1, None, {"n": 2}), (2, 2, {"last": 2})]
    assert server.request("PUT", "/v1/queries/other", counting()).problem(400)["pointer"] == "/name"


def test_status_and_open_windows(server):
    server.define(key_by=["page"])
    server.post({"ts": 11, "page": "/a"}, {"ts": 12, "page": "/b"}, source="web")
    server.post({"ts": 1, "page": "/a"}, source="web")
    status = server.status()
    assert (status["events"], status["late"], status["open_windows"]) == (3, 1, 2)
    assert status["watermark"] == "1970-01-01T00:00:11.999Z"
    assert [(source["name"], source["idle"]) for source in status["sources"]] == [("web", False)]
    assert status["lateness"]["max"] == "11s"
    windows = server.get("/v1/queries/q/windows")["windows"]
    assert sorted((window["key"]["page"], window["values"]["n"]) for window in windows) == [("/a", 1), ("/b", 1)]
    assert len(server.get("/v1/queries/q/windows?limit=1")["windows"]) == 1


def test_a_stream_counts_what_it_took_and_refused(server):
    server.post(1, 2, source="a")
    server.request("POST", "/v1/streams/s/events", b"[1]").problem(400)
    server.request("POST", "/v1/streams/s/events?sorce=a", b"{}").problem(400)
    stream = server.get("/v1/streams/s")
    assert (stream["batches"], stream["events"], stream["refused"]) == (1, 2, 2)
    assert "sorce" in stream["last_refusal"]
    assert [(source["name"], source["events"]) for source in stream["sources"]] == [("a", 2)]
    assert server.get("/v1/streams") == {"streams": [stream]}


def test_retention_is_set_in_part_and_survives_a_crash(server):
    assert server.call("PUT", "/v1/streams/s", {"retention": {"age": "30d"}})["retention"]["size"] == "10GiB"
    server.call("PUT", "/v1/streams/s", {"retention": {"size": "1GB"}})
    server.crash_and_restart()
    assert server.get("/v1/streams/s")["retention"] == {"age": "30d", "size": "1GB"}
    assert "retention" in server.request("PUT", "/v1/streams/s", {"retension": {}}).problem(400)["detail"]


def test_a_stream_is_deleted_only_when_nothing_reads_it(server):
    server.define()
    server.post(1)
    server.request("DELETE", "/v1/streams/s").problem(409)
    server.call("DELETE", "/v1/queries/q")
    assert server.request("DELETE", "/v1/streams/s").status == 204
    server.request("GET", "/v1/streams/s").problem(404)


def test_the_newest_events(server):
    server.call("PUT", "/v1/streams/s", {})
    assert server.get("/v1/streams/s/events") == {"events": []}
    server.post(1, 2)
    server.call("POST", "/v1/streams/s/events", b'{\n "ts": 3,\n "text": "a\\nb"\n}')
    assert server.get("/v1/streams/s/events?limit=2") == {"events": [{"ts": 2}, {"ts": 3, "text": "a\nb"}]}
    server.request("GET", "/v1/streams/other/events").problem(404)


def test_a_definition_of_the_wrong_form_says_what_to_send(server):
    for body, kind in [(b"name,stream\nq,s", "text/csv"), (b"\x81\xa4name\xa1q", "application/msgpack")]:
        assert "send JSON" in server.request("POST", "/v1/queries", body, {"Content-Type": kind}).problem(400)["detail"]
    problem = server.request("PUT", "/v1/streams/s", {"retention": "7d"}).problem(400)
    assert problem["detail"] == "retention: Expected an object, but found text. Its fields are: age, size."
