"""Any node answers any request, as a single server would."""

import gzip
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from conftest import Reply, counting, eventually


def placed(cluster, name, **fields):
    """Defines a query on a stream of the same name. Returns its owner and another node."""
    cluster.nodes[0].define(name=name, stream=name, **fields)
    owner = cluster.owner(f"/v1/queries/{name}")
    return owner, cluster.others(owner)[0]


def streams_of_different_journals(node, stem, count):
    found = {}
    for name in (f"{stem}{number}" for number in range(1000) if len(found) < count):
        found.setdefault(node.call("PUT", f"/v1/streams/{name}", {})["journal"], name)
    return list(found.values())


def test_the_map_shows_even_shares_and_is_as_described(shared):
    for node in shared.nodes:
        shown = node.get("/v1/cluster")
        assert shown["node"] == node.name
        assert [len(each["journals"]) for each in shown["nodes"]] == [4, 4, 4]
        assert {each["url"] for each in shown["nodes"]} == {each.url for each in shared.nodes}
    jsonschema.validate(shown, node.get("/openapi.json") | {"$ref": "#/components/schemas/Cluster"})


def test_a_prefix_always_has_the_same_journal(shared):
    journals = [shared.nodes[0].call("PUT", f"/v1/streams/{name}", {})["journal"] for name in ("shop", "shop:a:b", "x")]
    assert journals == [5, 5, 1]


def test_every_node_shows_a_query_alike_and_takes_it_back(shared):
    owner, _ = placed(shared, "alike")
    for node in shared.nodes:
        query, stream = node.get("/v1/queries/alike"), node.get("/v1/streams/alike")
        assert (query["owner"], query["journal"]) == (owner.name, stream["journal"])
        assert node.get("/v1/cluster")["journals"][query["journal"]]["owner"] == stream["owner"] == owner.name
        assert node.request("POST", "/v1/queries", query).status == 200
        assert node.request("PUT", "/v1/queries/alike", query).status == 200


def test_replies_and_refusals_are_the_same_through_another_node(shared):
    owner, other = placed(shared, "same")
    other.post(1, 12, 25, stream="same")
    requests = [
        ("GET", "/v1/queries/same/results?after=1&limit=1", None, {"Accept": "text/csv"}),
        ("HEAD", "/v1/queries/same/results", None, {}),
        ("GET", "/v1/queries/same/results?after=9", None, {}),
        ("GET", "/v1/queries/same/results?wait=a%26limit%3D1", None, {}),
        ("GET", "/v1/queries/same/webhooks/..%2F%3F", None, {}),
        ("GET", "/v1/queries/absent", None, {}),
        ("POST", "/v1/streams/same/events", b"a,b", {"Content-Type": "text/csv"}),
        ("POST", "/v1/streams/same/events", b"{}", {"Idempotency-Key": ""}),
        ("POST", "/v1/streams/same/events", b"{}", {"Content-Encoding": "gzip"}),
        ("POST", "/v1/streams/same/events?hld=true", b"{}", {}),
        ("POST", "/v1/queries", b"{", {}),
        ("DELETE", "/v1/streams/same", None, {}),
    ]
    for request in requests:
        direct, passed = (node.request(*request) for node in (owner, other))
        assert direct.status < 500
        assert (passed.status, passed.body) == (direct.status, direct.body), request
        headers = [sorted(pair for pair in reply.headers.items() if pair[0] != "Date") for reply in (direct, passed)]
        assert headers[0] == headers[1], request


def test_compressed_and_large_bodies_pass_both_ways(shared):
    packed = {"Content-Encoding": "gzip"}
    definition = {"name": "large", "stream": "large"}
    batch = [{"n": n, "text": "x" * 100} for n in range(20000)]
    for node in shared.nodes:
        node.call("POST", "/v1/queries", gzip.compress(json.dumps(definition).encode()), packed)
        node.call("POST", "/v1/streams/large/events", gzip.compress(json.dumps(batch).encode()), packed)
    other = shared.others(shared.owner("/v1/queries/large"))[0]
    assert other.call("POST", "/v1/streams/large/events", batch)["accepted"] == len(batch)
    page = other.get("/v1/queries/large/results?limit=100000")
    assert [result["values"] for result in page["results"]] == 4 * batch


def test_a_long_poll_and_an_event_stream_wait_on_another_node(shared):
    owner, other = placed(shared, "waits")
    poll = other.send("GET", "/v1/queries/waits/results?wait=30s")
    events = other.send("GET", "/v1/queries/waits/results", headers={"Accept": "text/event-stream"}).getresponse()
    assert events.readline() == b": connected\n"
    owner.post(1, 12, stream="waits")
    assert [result["values"] for result in Reply.read(poll).json()["results"]] == [{"n": 1}]
    assert [events.readline() for _ in range(2)] == [b"\n", b"id: 1\n"]
    owner.post(25, stream="waits")
    assert [events.readline() for _ in range(3)][2] == b"id: 2\n"
    events.close()


@pytest.mark.parametrize("accept", ["application/json", "text/event-stream"])
def test_a_reader_that_leaves_is_let_go_by_the_owner_too(make_cluster, accept):
    cluster = make_cluster().start(2, "--journals", 2)
    owner, other = placed(cluster, "left")
    before = owner.sockets()
    readers = [other.send("GET", "/v1/queries/left/results?wait=5m", headers={"Accept": accept}) for _ in range(20)]
    eventually(lambda: len(owner.sockets() - before) >= 19)
    for reader in readers:
        reader.close()
    eventually(lambda: not owner.sockets() - before)


def test_connections_between_nodes_are_reused(shared):
    owner, other = placed(shared, "reused")
    other.post(0, stream="reused")
    before = owner.sockets()
    for second in range(20):
        other.post(second, stream="reused")
    assert not owner.sockets() - before


def test_lists_cover_all_journals_in_order_of_name(shared):
    names = sorted(f"listed{number}{end}" for number in range(20) for end in ("", ".a"))
    long_filter = " OR ".join(f"k = '{'],' * 10000}{number}'" for number in range(4))
    for name in names:
        shared.nodes[0].call("POST", "/v1/queries", {"name": name, "stream": name, "where": long_filter})
    for node in shared.nodes:
        for kind in ("queries", "streams"):
            every = [item["name"] for item in node.get(f"/v1/{kind}")[kind]]
            assert every == sorted(set(every))
            assert [name for name in every if name.startswith("listed")] == names
    page = node.get(f"/v1/queries?search=listed&after={names[2]}&limit=5")["queries"]
    assert [query["name"] for query in page] == names[3:8]
    node.request("GET", "/v1/streams?limit=0").problem(400)
    for name in names:
        node.call("DELETE", f"/v1/queries/{name}")


def test_every_node_serves_the_dashboard_and_all_webhooks(shared):
    streams = streams_of_different_journals(shared.nodes[0], "hooked", 6)
    for name in streams:
        shared.nodes[0].define(name=name, stream=name)
        shared.nodes[1].call("POST", f"/v1/queries/{name}/webhooks", {"url": shared.nodes[0].url})
    for node in shared.nodes:
        assert node.request("GET", "/").headers.get_content_type() == "text/html"
        assert [webhook["query"] for webhook in node.get("/v1/webhooks")["webhooks"]] == sorted(streams)
        assert node.request("GET", "/v1/webhooks?failing=maybe").problem(400)


def test_the_nodes_metrics_add_up_to_the_cluster(shared):
    streams = streams_of_different_journals(shared.nodes[0], "measured", 12)
    texts = [node.request("GET", "/metrics").body.decode() for node in shared.nodes]
    for text in texts:
        subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
        assert "\ntidemark_cluster_journals_served 4\n" in text
    for stream in streams:
        assert "".join(texts).count(f'tidemark_stream_events_total{{stream="{stream}"}}') == 1


def test_a_preview_finds_the_streams_events(shared):
    shared.nodes[0].post(1, 12, stream="previewed")
    for node in shared.nodes:
        preview = node.call("POST", "/v1/preview", {"query": counting(stream="previewed")})
        assert [result["values"] for result in preview["steps"][0]["results"]] == [{"n": 1}]
        node.request("POST", "/v1/preview", {}).problem(400)


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"stream": ["a:x", "b:x"]}, "/stream"),
        ({"stream": "a:x", "into": "ab:x"}, "/into"),
        ({"stream": "a", "join": {"stream": "b", "on": ["k"], "within": ["0s", "1s"]}}, "/join/stream"),
    ],
)
def test_a_query_across_prefixes_is_refused_with_advice(shared, fields, pointer):
    problem = shared.nodes[0].request("POST", "/v1/queries", counting(**fields)).problem(400)
    assert problem["pointer"] == pointer
    assert "shop:orders" in problem["detail"]


def test_a_query_moves_to_another_journal_only_by_deleting_it(shared):
    first, second = streams_of_different_journals(shared.nodes[0], "moved", 2)
    shared.nodes[0].define(name="moves", stream=first)
    for node in shared.nodes:
        for request in (("POST", "/v1/queries"), ("PUT", "/v1/queries/moves")):
            assert "delete it" in node.request(*request, counting(name="moves", stream=second)).problem(409)["detail"]
        assert node.get("/v1/queries/moves")["stream"] == first
    shared.nodes[0].call("DELETE", "/v1/queries/moves")
    shared.nodes[0].define(name="moves", stream=second)
    assert [node.get("/v1/queries/moves")["stream"] for node in shared.nodes] == [second] * 3


def test_of_rivals_for_a_name_exactly_one_wins(shared):
    streams = streams_of_different_journals(shared.nodes[0], "rival", 6)
    with ThreadPoolExecutor(len(streams)) as pool:
        for name in (f"contested{number}" for number in range(15)):
            attempts = [
                pool.submit(node.request, "POST", "/v1/queries", counting(name=name, stream=stream))
                for node, stream in zip(2 * shared.nodes, streams, strict=True)
            ]
            statuses = [attempt.result().status for attempt in attempts]
            assert sorted(statuses) == [201, 409, 409, 409, 409, 409]
            assert {node.get(f"/v1/queries/{name}")["stream"] for node in shared.nodes} == {
                streams[statuses.index(201)]
            }


def test_a_claim_that_a_crash_left_behind_holds_no_name(shared):
    node = shared.nodes[0]
    streams = streams_of_different_journals(node, "orphan", 2)
    journal = str(node.get(f"/v1/streams/{streams[0]}")["journal"])
    for stream in streams:
        assert "error" not in shared.publish(f"TIDEMARK_NAMES.{stream}", journal)
        node.request("GET", f"/v1/queries/{stream}").problem(404)
        assert node.request("POST", "/v1/queries", counting(name=stream, stream=stream)).status == 201
        assert [each.get(f"/v1/queries/{stream}")["stream"] for each in shared.nodes] == [stream] * 3
