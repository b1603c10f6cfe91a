"""Tokens and TLS between nodes, and toward the brokers."""

import ssl

import pytest
from conftest import make_certificate, tidemark

from cluster.credentials import Identity, broker_settings, new_user


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_tokens_and_tls_hold_between_nodes(make_cluster, certificate):
    cert, key = certificate
    cluster = make_cluster()
    cluster.brokers.start()
    for _ in range(2):
        tokens = ["--token", "all", "--ingest-token", "in", "--read-token", "out"]
        node = cluster.add("--journals", 2, "--tls-cert", cert, "--tls-key", key, *tokens)
        node.tls, node.headers = ssl.create_default_context(cafile=cert), bearer("all")
    cluster.settle()
    journal = str(node.define()["journal"])
    for node in cluster.nodes:
        assert node.request("POST", "/v1/streams/s/events", {"ts": 1}, bearer("in")).status == 200
        assert len(node.call("GET", "/v1/queries", headers=bearer("out"))["queries"]) == 1
        node.request("GET", "/v1/queries/q", headers=bearer("in")).problem(403)
        node.request("GET", "/v1/cluster", headers=bearer("none")).problem(401)
        for claim in ({}, {"Tidemark-Node-Secret": ""}, {"Tidemark-Node-Secret": "all"}):
            as_node = {"Tidemark-Journal": journal} | claim
            assert "own nodes" in node.request("GET", "/v1/queries/q", headers=as_node).problem(403)["detail"]
        genuine = {"Tidemark-Journal": journal, "Tidemark-Node-Secret": cluster.secret()}
        node.request("DELETE", "/v1/queries/q", headers=genuine | bearer("out")).problem(403)
        assert cluster.secret() not in node.log() + str(node.get("/v1/cluster"))
    statuses = [node.request("GET", "/v1/queries/q", headers=genuine).status for node in cluster.nodes]
    assert sorted(statuses) == [200, 421]


def test_nothing_is_sent_to_a_server_with_another_key_than_the_nodes(make_cluster, serve, certificate, tmp_path):
    cert, key = certificate
    other_cert, other_key = make_certificate(tmp_path / "other")
    stranger = serve("--tls-cert", other_cert, "--tls-key", other_key)
    cluster = make_cluster().start(0)
    misled = ["--advertise", f"127.0.0.1:{stranger.port}"]
    node = cluster.add("--journals", 1, "--tls-cert", cert, "--tls-key", key, *misled)
    node.tls = ssl.create_default_context(cafile=cert)
    cluster.settle()
    assert "pinned public key" in node.request("GET", "/v1/streams").problem(503)["detail"]


def test_brokers_with_a_password_and_tls(make_cluster, certificate):
    cert, key = certificate
    tls = f'tls {{ cert_file: "{cert}", key_file: "{key}", ca_file: "{cert}", verify: true }}'
    cluster = make_cluster(settings=f"authorization {{ user: tide, password: hunter2 }}\n{tls}")
    cluster.brokers.start()
    address = f"localhost:{cluster.brokers.ports[0]}"
    options = ["--journals", 2, "--nats-ca", cert, "--nats-cert", cert, "--nats-key", key]
    node = cluster.add(*options, urls=f"tls://tide:hunter2@{address}")
    cluster.settle()
    assert node.post(1)["accepted"] == 1
    refused = tidemark("serve", "--listen", "127.0.0.1:0", "--cluster", f"tls://tide:hunter3@{address}", *options)
    assert refused.returncode == 1
    assert "refused the credentials" in refused.stderr
    assert "hunter" not in node.log() + refused.stderr


def refusal(cluster, creds):
    refused = tidemark("serve", "--listen", "127.0.0.1:0", "--cluster", cluster.brokers.urls, "--nats-creds", creds)
    assert refused.returncode == 1
    return refused.stderr


def test_brokers_that_ask_for_a_creds_file(make_cluster, tmp_path):
    account, creds = Identity("account"), tmp_path / "node.creds"
    cluster = make_cluster(settings=broker_settings(account))
    creds.write_text(new_user(account))
    [node] = cluster.start(1, "--journals", 2, "--nats-creds", creds).nodes
    assert node.post(1)["accepted"] == 1
    stranger = tmp_path / "stranger.creds"
    stranger.write_text(new_user(Identity("account")))
    assert "know the user's account" in refusal(cluster, stranger)


@pytest.mark.parametrize(("old", "new"), [("\nSU", "\n"), ("\nSU", "\nSUA"), ("\n", "\r\n")])
def test_a_damaged_creds_file_is_not_taken_for_an_outage(make_cluster, tmp_path, old, new):
    creds = tmp_path / "node.creds"
    creds.write_text(new_user(Identity("account")).replace(old, new))
    assert "node.creds holds no valid user seed" in refusal(make_cluster(), creds)
