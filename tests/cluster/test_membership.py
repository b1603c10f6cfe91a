"""Nodes that come and go."""

import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import IncompleteRead

import pytest
from conftest import Reply, eventually, tidemark
from receiver import HANG, Receiver


def owners(node):
    return [journal["owner"] for journal in node.get("/v1/cluster")["journals"]]


def test_a_node_waits_for_its_brokers(make_cluster):
    cluster = make_cluster()
    node = cluster.add()
    assert node.request("GET", "/healthz").headers["Retry-After"] == "1"
    eventually(lambda: "no NATS broker answers" in node.log())
    node.stop()
    node.start()
    cluster.start(0)
    assert node.post(1)["accepted"] == 1
    assert not node.data.exists()


def test_joining_and_leaving_move_few_journals_and_fail_no_request(make_cluster):
    cluster = make_cluster().start(1, "--journals", 7)
    first, streams, ending = cluster.nodes[0], [f"s{number}" for number in range(20)], threading.Event()

    def produce():
        rounds = 0
        while not ending.is_set():
            for stream in streams:
                first.post(rounds, stream=stream)
            rounds += 1
        return rounds

    with ThreadPoolExecutor() as pool:
        producer = pool.submit(produce)
        try:
            cluster.start(1)
            before = owners(first)
            cluster.start(1)
            moved_to = [now for then, now in zip(before, owners(first), strict=True) if then != now]
            assert moved_to == ["n2", "n2"]
            cluster.nodes[1].stop()
            cluster.settle()
        finally:
            ending.set()
    assert "lost its lease" not in first.log()
    assert {stream["events"] for stream in first.get("/v1/streams")["streams"]} == {producer.result()}


def test_readers_do_not_hold_up_a_handover(make_cluster):
    cluster = make_cluster().start(2, "--journals", 2)
    cluster.nodes[0].define(window=None, aggregates=None)
    owner = cluster.owner("/v1/queries/q")
    other = cluster.others(owner)[0]
    other.post(*[{"ts": 1, "text": "x" * 10000}] * 2000)
    stalled = [node.send("GET", "/v1/queries/q/results?limit=2000").getresponse() for node in cluster.nodes]
    poll = other.send("GET", "/v1/queries/q/results?after=2000&wait=5m")
    owner.stop()
    assert other.post(2)["queries"]["q"]
    assert Reply.read(poll).status == 200
    for reply in stalled:
        with reply, pytest.raises((IncompleteRead, ConnectionError)):
            reply.read()


def test_a_delivery_under_way_is_repeated_by_the_next_owner(make_cluster):
    cluster = make_cluster().start(2, "--journals", 2)
    cluster.nodes[0].define()
    owner = cluster.owner("/v1/queries/q")
    other = cluster.others(owner)[0]
    with closing(Receiver(200, HANG)) as receiver:
        receiver.open()
        other.call("POST", "/v1/queries/q/webhooks", {"url": receiver.url})
        for count, times in enumerate([(1, 12), (25,)], 1):
            other.post(*times)
            receiver.wait_for(count)
        owner.stop(signal.SIGKILL)
        cluster.settle()
        other.post(35)
        deliveries = receiver.wait_for(4)
        assert receiver.seqs() == [1, 2, 2, 3]
        assert (deliveries[1].id, deliveries[1].body) == (deliveries[2].id, deliveries[2].body)


def test_a_frozen_owner_serves_nothing_stale_when_it_wakes(make_cluster):
    cluster = make_cluster().start(2, "--journals", 2)
    cluster.nodes[0].define()
    owner = cluster.owner("/v1/queries/q")
    other = cluster.others(owner)[0]
    owner.process.send_signal(signal.SIGSTOP)
    assert "may have taken effect" in other.request("POST", "/v1/streams/s/events", []).problem(503)["detail"]
    cluster.settle([other])
    other.post(1, 12)
    read, write = owner.send("GET", "/v1/queries/q/results"), owner.send("POST", "/v1/streams/s/events", {"ts": 13})
    owner.process.send_signal(signal.SIGCONT)
    assert Reply.read(read).json()["next"] == 1
    assert Reply.read(write).status == 200
    cluster.settle()
    assert other.get("/v1/streams/s")["events"] == 3


def test_a_journal_whose_store_fails_is_opened_again(make_cluster):
    cluster = make_cluster().start(1, "--journals", 1)
    node = cluster.nodes[0]
    node.post(1)
    cluster.publish("TIDEMARK_JOURNAL_0.change", "a stranger's message")
    node.request("POST", "/v1/streams/s/events", {"ts": 2}).problem(503)
    node.post(3)
    assert node.get("/v1/streams/s/events")["events"] == [{"ts": 1}, {"ts": 3}]


@pytest.mark.long
def test_a_journal_that_the_brokers_have_lost_is_not_begun_anew_in_silence(make_cluster):
    cluster = make_cluster().start(1, "--journals", 1)
    node = cluster.nodes[0]
    node.post(1)
    node.stop()
    assert cluster.publish("$JS.API.STREAM.DELETE.TIDEMARK_JOURNAL_0", "")["success"]
    node.start()
    eventually(lambda: "the brokers have lost" in node.log())
    node.request("POST", "/v1/streams/s/events", {}).problem(503)
    assert node.get("/v1/cluster")["journals"][0]["state"] == "failed"
    node.stop()
    assert cluster.publish("$JS.API.STREAM.DELETE.TIDEMARK_CLUSTER", "")["success"]
    node.start()
    cluster.settle()
    assert node.post(1)["batch"] == 1


@pytest.mark.long
def test_a_node_without_a_lease_sends_no_webhook(make_cluster):
    cluster = make_cluster().start(0)
    node = cluster.add_behind_cables("--journals", 1)
    cluster.settle()
    node.define()
    with closing(Receiver(usual=(503, {"Retry-After": "6"}))) as receiver:
        receiver.open()
        node.call("POST", "/v1/queries/q/webhooks", {"url": receiver.url})
        node.post(1, 12)
        receiver.wait_for(1)
        node.cables[0].cut()
        eventually(lambda: "no longer serving" in node.log())
        assert len(receiver.deliveries) == 1
        node.cables[0].mend()
        receiver.wait_for(2)


def test_one_journal_may_use_all_the_state_that_the_others_leave(make_cluster):
    node = make_cluster().start(1, "--max-state", "16MiB").nodes[0]
    keys = [{"ts": 1, "k": f"{number:0200}"} for number in range(30000)]
    names = ["a", "b", "c"]
    assert len({node.define(name=name, stream=name, key_by=["k"])["journal"] for name in names}) == 3
    node.post(*keys, stream="a")
    assert 16 << 20 > node.status("a")["state_bytes"] > 6 << 20
    assert node.status("a")["state"] == "running"
    for name in names[1:]:
        node.post(*keys, stream=name)

    def paused():
        for name in names:
            node.post(stream=name)
        return [name for name in names if node.status(name)["state"] == "paused"]

    waiting = eventually(paused)[0]
    for name in set(names) - {waiting}:
        node.call("DELETE", f"/v1/queries/{name}")
    eventually(lambda: node.status(waiting)["state"] == "running")


def test_a_full_journal_answers_507(make_cluster):
    node = make_cluster().start(1, "--journals", 1, "--max-journal", "24MiB").nodes[0]
    batch = [{"text": "x" * 1000}] * 2000
    assert 507 in (node.request("POST", "/v1/streams/s/events", batch).status for _ in range(20))
    eventually(lambda: node.get("/healthz")["status"] == "disk_full")
    node.call("DELETE", "/v1/streams/s")
    eventually(lambda: node.request("POST", "/v1/streams/s/events", batch).status == 200)


def test_a_second_node_of_one_name_stays_out(make_cluster):
    cluster = make_cluster().start(1, "--journals", 2)
    twin = cluster.add(name="n0")
    eventually(lambda: "--node-name" in twin.log())
    twin.request("GET", "/healthz").problem(503)
    assert [node["url"] for node in cluster.nodes[0].get("/v1/cluster")["nodes"]] == [cluster.nodes[0].url]


def test_a_lone_broker_needs_one_replica(make_cluster):
    ended = tidemark("serve", "--listen", "127.0.0.1:0", "--cluster", make_cluster().start(0).brokers.urls)
    assert ended.returncode == 1
    assert "--replicas 1" in ended.stderr


def test_the_number_of_journals_is_fixed(make_cluster):
    cluster = make_cluster().start(1, "--journals", 2)
    ended = tidemark("serve", "--listen", "127.0.0.1:0", "--cluster", cluster.brokers.urls, "--journals", 3)
    assert ended.returncode == 1
    assert "has 2 journals and not 3" in ended.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--node-name", "a"], "name the brokers with --cluster"),
        (["--cluster", "nats://127.0.0.1:{port}", "--read-token", "r"], "the same --token"),
        (["--cluster", "nats://127.0.0.1:{port}", "--node-name", "a b"], "node"),
        (["--cluster", "nats://127.0.0.1:{port}", "--advertise", "http://127.0.0.1"], "--advertise takes"),
    ],
)
def test_wrong_options_are_explained(make_cluster, options, message):
    port = make_cluster().brokers.ports[0]
    ended = tidemark("serve", "--listen", "127.0.0.1:0", *(option.format(port=port) for option in options))
    assert ended.returncode in (1, 2)
    assert re.search(f"^tidemark: .*{message}", ended.stderr, re.MULTILINE)
