"""Tokens, the Host and Origin checks, CORS and TLS."""

import ssl
import stat

import pytest
from conftest import counting, tidemark

EVENTS = "/v1/streams/s/events"
SHOP = "https://shop.example"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_without_a_token_only_local_names_are_answered(server):
    for host in ["localhost", f"LOCALHOST:{server.port}", "127.0.0.1:8080", "[::1]:7171", "app.localhost"]:
        assert server.request("GET", "/v1/queries", headers={"Host": host}).status == 200
    for host in ["evil.example", "localhost.evil.example", "127.0.0.1.evil.example", "evillocalhost", "[::2]", ""]:
        assert "--token" in server.request("GET", "/v1/queries", headers={"Host": host}).problem(403)["detail"]


def test_a_foreign_page_can_do_nothing(server):
    for origin in [SHOP, "null", "http://127.0.0.1:1", f"{server.url}.evil.example"]:
        for method in ["POST", "OPTIONS"]:
            reply = server.request(method, EVENTS, b"{}", {"Origin": origin, "Sec-Fetch-Site": "same-origin"})
            assert "--cors-origin" in reply.problem(403)["detail"]
            assert "Access-Control-Allow-Origin" not in reply.headers
    assert server.call("POST", EVENTS, b"{}", {"Origin": server.url})["batch"] == 1


def test_a_named_site_may_post_from_a_browser(serve):
    server = serve("--cors-origin", "https://Shop.example:443/, http://localhost:3000", "--token", "all")
    for origin in [SHOP, "http://localhost:3000"]:
        preflight = server.request("OPTIONS", EVENTS, None, {"Origin": origin, "Access-Control-Request-Method": "POST"})
        assert (preflight.status, preflight.headers["Access-Control-Allow-Origin"]) == (204, origin)
        assert "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
    for token, status in [("all", 200), ("wrong", 401)]:
        reply = server.request("POST", EVENTS, b"{}", {"Origin": SHOP} | bearer(token))
        assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (status, SHOP)
        assert reply.headers["Vary"] == "Origin"
    server.request("POST", EVENTS, b"{}", {"Origin": SHOP + ".evil"} | bearer("all")).problem(403)


def test_each_token_has_its_rights(serve):
    server = serve("--token", "all-1", "--ingest-token", "ingest-2", env={"TIDEMARK_READ_TOKEN": "read-3\n"})
    for method, path, body, allowed in [
        ("POST", "/v1/queries", counting(), []),
        ("POST", EVENTS, {"ts": 1}, ["ingest-2"]),
        ("GET", EVENTS, None, ["read-3"]),
        ("GET", "/v1/queries/q/results", None, ["read-3"]),
        ("GET", "/v1/queries", None, ["read-3"]),
        ("POST", "/v1/streams/s/watermark", {"time": 1}, []),
        ("POST", "/v1/queries/q/flush", None, []),
        ("PUT", "/v1/streams/s", {}, []),
        ("DELETE", "/v1/queries/q", None, []),
    ]:
        server.request(method, path, body).problem(401)
        for token in ["ingest-2", "read-3"]:
            assert server.request(method, path, body, bearer(token)).status == (200 if token in allowed else 403)
        server.call(method, path, body, bearer("all-1"))
    assert server.get("/healthz")["status"] == "ok"
    assert not any(token in server.log() for token in ["all-1", "ingest-2", "read-3"])


def test_only_the_whole_token_counts(serve):
    server = serve("--token", "secret")
    for header in [
        "Bearer",
        "Bearer ",
        "Bearer secre",
        "Bearer secretsecret",
        "Bearer SECRET",
        "Basic secret",
        "secret",
    ]:
        reply = server.request("GET", "/v1/queries", headers={"Authorization": header})
        reply.problem(401)
        assert reply.headers["WWW-Authenticate"].startswith("Bearer")
    behind_a_proxy = {"Host": "10.0.0.5", "Origin": "https://tidemark.example", "Sec-Fetch-Site": "same-origin"}
    assert server.call("GET", "/v1/queries", None, {"Authorization": "bearer  secret"} | behind_a_proxy)


def test_a_missing_token_is_generated_for_the_owner_alone(serve):
    server = serve("--ingest-token", "ingest")
    file = server.data / "token"
    token = file.read_text().strip()
    assert len(token) == 64
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, server.data)] == [0o600, 0o700]
    assert str(file) in server.log()
    assert token not in server.log()
    server.request("GET", "/v1/queries").problem(401)
    server.headers = bearer(token)
    server.restart()
    assert server.get("/v1/queries") == {"queries": []}
    server.stop()
    file.write_text("\n")
    emptied = tidemark("serve", "--listen", "127.0.0.1:0", "--data", server.data, "--ingest-token", "ingest")
    assert emptied.returncode == 1
    assert str(file) in emptied.stderr


def test_https(serve, certificate):
    cert, key = certificate
    server = serve("--tls-cert", cert, "--tls-key", key, "--max-body", "4MiB")
    assert server.url.startswith("https://")
    with pytest.raises(ConnectionError):
        server.get("/healthz")
    server.tls = ssl.create_default_context(cafile=cert)
    server.define()
    poll = server.send("GET", "/v1/queries/q/results?wait=1m")
    assert server.call("POST", EVENTS, b'{"ts": 1}\n' * 200000 + b'{"ts": 12}')["accepted"] == 200001
    assert b'"n":200000' in poll.getresponse().read()
    server.request("POST", EVENTS, b" " * (20 << 20)).problem(413)


def test_a_bad_certificate_stops_the_start(certificate, tmp_path):
    cert, _ = certificate
    for key, message in [(cert, "PEM"), (tmp_path / "missing.pem", "missing.pem")]:
        ran = tidemark(
            "serve", "--listen", "127.0.0.1:0", "--data", tmp_path / "d", "--tls-cert", cert, "--tls-key", key
        )
        assert ran.returncode == 1
        assert message in ran.stderr
