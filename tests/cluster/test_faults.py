"""Whatever fails, every acknowledged event counts once, and no feed has a gap or changes."""

import signal

import pytest
from conftest import eventually

from cluster.load import Load

long = pytest.mark.long


def kill_a_node(cluster, load):
    victim = cluster.nodes[0]
    victim.stop(signal.SIGKILL)
    load.await_progress()
    victim.start()


def kill_each_broker(cluster, load):
    for which in range(3):
        cluster.brokers.stop(which)
        load.await_progress()
        cluster.settle()
        cluster.brokers.start()
        load.await_progress()


def freeze_each_broker(cluster, load):
    for broker in cluster.brokers.processes.values():
        broker.send_signal(signal.SIGSTOP)
        load.await_progress()
        broker.send_signal(signal.SIGCONT)
        load.await_progress()


def kill_a_node_and_a_broker(cluster, load):
    cluster.brokers.stop(0)
    kill_a_node(cluster, load)
    cluster.brokers.start()


def freeze_an_owner(cluster, load):
    victim = cluster.nodes[0]
    victim.process.send_signal(signal.SIGSTOP)
    cluster.settle(cluster.others(victim))
    load.await_progress()
    victim.process.send_signal(signal.SIGCONT)


def cut_a_node_off(cluster, load):
    victim = cluster.add_behind_cables()
    cluster.settle()
    own = next(flow.name for flow in load.flows if cluster.owner(f"/v1/queries/{flow.name}") is victim)
    for cable in victim.cables:
        cable.cut()
    cluster.settle(cluster.others(victim))
    victim.request("GET", "/healthz").problem(503)
    assert "no lease" in victim.request("GET", f"/v1/queries/{own}/results").problem(503)["detail"]
    load.await_progress()
    for cable in victim.cables:
        cable.mend()


def restart_everything(cluster, how, broker_signal):
    for node in cluster.nodes:
        node.process.send_signal(how)
    for node in cluster.nodes:
        node.stop(how)
    for which in range(3):
        cluster.brokers.stop(which, broker_signal)
    for node in cluster.nodes:
        node.start()
    cluster.brokers.start()


def kill_everything(cluster, _):
    restart_everything(cluster, signal.SIGKILL, signal.SIGKILL)


def stop_everything(cluster, _):
    restart_everything(cluster, signal.SIGTERM, signal.SIGINT)


def lose_the_majority(cluster, load):
    cluster.brokers.stop(0)
    cluster.brokers.stop(1)
    under_way = [flow.acknowledged + 1 for flow in load.flows]
    attempts = [node.send("POST", "/v1/streams/refused/events", [{}]) for node in cluster.nodes]
    for attempt in attempts:
        reply = attempt.getresponse()
        assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
        attempt.close()
    for node in cluster.nodes:
        eventually(lambda node=node: node.request("GET", "/healthz").status == 503)
        node.request("POST", "/v1/streams/refused/events", [{}]).problem(503)
    assert all(flow.acknowledged <= most for flow, most in zip(load.flows, under_way, strict=True))
    cluster.brokers.start()


def restart_nodes_in_turn(cluster, load):
    for node in cluster.nodes:
        node.stop()
        load.await_progress()
        node.start()
        cluster.settle()


ON_REQUEST = [
    kill_a_node,
    kill_each_broker,
    freeze_each_broker,
    freeze_an_owner,
    cut_a_node_off,
    kill_everything,
    stop_everything,
    lose_the_majority,
    restart_nodes_in_turn,
]


@pytest.mark.parametrize("fault", [kill_a_node_and_a_broker, *(pytest.param(each, marks=long) for each in ON_REQUEST)])
def test_nothing_is_lost_or_counted_twice(make_cluster, fault):
    cluster = make_cluster(brokers=3).start(3, "--journals", 6)
    with Load(cluster) as load:
        load.await_progress()
        fault(cluster, load)
