from conftest import counting

PATH = "/v1/preview"
PASS_THROUGH = {"name": "q", "stream": "s"}


def timed(*times):
    return [{"ts": time} for time in times]


def test_a_preview_equals_the_real_query_and_stores_nothing(server):
    batches = [timed(1, 12), [], [{"ts": 3}, {}], timed(25)]
    preview = server.call("POST", PATH, {"query": counting(name=None, stream=None), "batches": batches})
    assert (server.get("/v1/queries")["queries"], server.get("/v1/streams")["streams"]) == ([], [])
    assert [(len(step["results"]), len(step["late"])) for step in preview["steps"]] == [(1, 0), (0, 0), (0, 2), (1, 0)]
    server.define()
    marks = [server.post(*batch)["queries"]["q"]["watermark"] for batch in batches]
    assert [step["watermark"] for step in preview["steps"]] == marks
    for feed in ("results", "late"):
        assert [entry for step in preview["steps"] for entry in step[feed]] == server.feed("q", feed)
    assert preview["windows"] == server.get("/v1/queries/q/windows")["windows"] != []
    assert preview["truncated"] is False


def test_without_batches_it_reads_the_newest_events(server):
    assert server.call("POST", PATH, {"query": PASS_THROUGH})["steps"][0]["results"] == []
    server.post(*range(1500))
    [step] = server.call("POST", PATH, {"query": PASS_THROUGH})["steps"]
    assert [result["values"] for result in step["results"]] == timed(*range(500, 1500))


def test_events_stay_exact(server):
    event = {"id": 9007199254740993, "text": "a\0b"}
    [step] = server.call("POST", PATH, {"query": PASS_THROUGH, "batches": [[event]]})["steps"]
    assert step["results"][0]["values"] == event


def test_a_batch_may_name_its_stream(server):
    batches = [{"stream": stream, "source": "x", "events": timed(1, 12)} for stream in "ab"]
    steps = server.call("POST", PATH, {"query": counting(stream=["a", "b"]), "batches": batches})["steps"]
    assert [[result["values"] for result in step["results"]] for step in steps] == [[], [{"n": 2}]]


def test_work_and_output_are_bounded(server):
    query = counting(window={"type": "sliding", "size": "1d", "slide": "10s"})
    preview = server.call("POST", PATH, {"query": query, "batches": [timed(1, 200_000)]})
    assert (len(preview["steps"][0]["results"]), len(preview["windows"]), preview["truncated"]) == (1000, 1000, True)
    problem = server.request("POST", PATH, {"query": query, "batches": [timed(*range(200))]}).problem(413)
    assert "at most 115 events" in problem["detail"]
    wide = counting(window=query["window"], key_by=["k"])
    reply = server.request("POST", PATH, {"query": wide, "batches": [[{"ts": 1, "k": "x" * 30_000}, {"ts": 9_000}]]})
    assert reply.json()["truncated"]
    assert len(reply.body) < 16 << 20


def test_mistakes_are_named(server):
    for request, advice in [
        ({}, '"query"'),
        ({"query": counting(), "batch": []}, "batches"),
        ({"query": counting(window={"type": "tumbling"})}, "window.size"),
        ({"query": counting(), "batches": timed(1)}, "list of events"),
        ({"query": counting(), "batches": [[], [7]]}, "batches[1]"),
        ({"query": counting(), "batches": [{"stream": "t", "events": []}]}, "only: s"),
    ]:
        assert advice in server.request("POST", PATH, request).problem(400)["detail"]
