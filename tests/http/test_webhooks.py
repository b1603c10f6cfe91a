import base64
import json
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from conftest import ROOT, Reply, counting, eventually, tidemark
from receiver import HANG, Receiver

HOOKS = "/v1/queries/q/webhooks"
PASS_THROUGH = {"time": None, "watermark": None, "window": None, "aggregates": None}


@pytest.fixture
def receive():
    receivers = []

    def start(*script, listening=True, **options):
        receivers.append(Receiver(*script, **options))
        if listening:
            receivers[-1].open()
        return receivers[-1]

    yield start
    for receiver in receivers:
        receiver.close()


@pytest.fixture
def server(serve):
    """Each event is a result of "q"."""
    started = serve()
    started.define(**PASS_THROUGH)
    return started


class Hook:
    def __init__(self, server, url, **settings):
        reply = server.request("POST", HOOKS, {"url": url} | settings)
        assert reply.status == 201, reply.body
        self.server, self.created, self.path = server, reply.json(), reply.headers["Location"]
        assert self.path == f"{HOOKS}/{self.created['id']}"

    def view(self):
        return self.server.get(self.path)

    def patch(self, **change):
        return self.server.call("PATCH", self.path, change)

    def test(self):
        return self.server.call("POST", f"{self.path}/test")

    def reaches(self, **state):
        return eventually(lambda: state.items() <= (view := self.view()).items() and view)

    def failure(self):
        return eventually(lambda: self.view()["last_error"])


def seconds_until(text):
    return datetime.fromisoformat(text).timestamp() - time.time()


def test_entries_arrive_in_order_in_batches_over_one_connection(server, receive):
    receiver = receive()
    hook = Hook(server, receiver.url + "/in?a=1", headers={"X-Team": "blue"})
    server.post(*range(250))
    hook.reaches(delivered=250, pending=0, attempts=0, last_error=None, next_attempt=None)
    assert receiver.entries() == server.results()
    assert [len(delivery.json()["data"]) for delivery in receiver.deliveries] == [100, 100, 50]
    assert len({delivery.id for delivery in receiver.deliveries}) == 3
    assert len({delivery.port for delivery in receiver.deliveries}) == 1
    first = receiver.deliveries[0]
    assert (first.path, first.json()["type"], first.json()["query"]) == ("/in?a=1", "results", "q")
    assert (first.headers["x-team"], first.headers["content-type"]) == ("blue", "application/json")


def test_the_late_feed_is_delivered_too(serve, receive):
    server, receiver = serve(), receive()
    server.define()
    hook = Hook(server, receiver.url, feed="late")
    server.post(1, 12)
    server.post(3)
    hook.reaches(delivered=1)
    assert [delivery.json() for delivery in receiver.deliveries] == [
        {"type": "late", "query": "q", "data": server.late()}
    ]


@pytest.mark.parametrize("secret", [None, "whsec_" + base64.b64encode(b"k" * 70).decode()])
def test_the_standardwebhooks_package_verifies_deliveries(server, receive, secret):
    receiver = receive()
    hook = Hook(server, receiver.url, secret=secret)
    assert secret in (None, hook.created["secret"])
    server.post({"text": 'naïve "€"\n'})
    [delivery] = receiver.wait_for(1)
    program = """
        const [secret, headers, body] = JSON.parse(require("fs").readFileSync(0));
        new (require("standardwebhooks").Webhook)(secret).verify(body, headers);"""

    def verifies(body):
        given = json.dumps([hook.created["secret"], delivery.headers, body]).encode()
        return subprocess.run(["node", "-e", program], input=given, cwd=ROOT, check=False).returncode == 0

    assert verifies(delivery.body.decode())
    assert not verifies(delivery.body.decode() + " ")


def test_retries_have_one_id_and_body_though_the_feed_grows(server, receive):
    receiver = receive(500, 500)
    hook = Hook(server, receiver.url)
    server.post(1)
    failing = hook.reaches(attempts=1)
    assert (failing["delivered"], failing["pending"]) == (0, 1)
    assert "500" in failing["last_error"]
    assert seconds_until(failing["next_attempt"]) <= 1.01
    server.post(2)
    hook.reaches(delivered=2, attempts=0, last_error=None)
    assert receiver.seqs() == [1, 1, 1, 2]
    assert len({(delivery.id, delivery.body) for delivery in receiver.deliveries[:3]}) == 1


def test_a_receiver_that_comes_back_gets_everything(server, receive):
    receiver = receive(listening=False)
    hook = Hook(server, receiver.url, max_batch=7)
    for start in range(0, 100, 10):
        server.post(*range(start, start + 10))
    assert "connect" in hook.failure()
    receiver.open()
    hook.reaches(delivered=100)
    assert receiver.seqs() == list(range(1, 101))


def test_a_hung_receiver_delays_no_other_and_no_shutdown(server, receive):
    hung, healthy = receive(usual=HANG), receive()
    stuck, moving = Hook(server, hung.url, timeout="2m"), Hook(server, healthy.url)
    server.post(1)
    hung.wait_for(1)
    server.post(2)
    moving.reaches(delivered=2)
    assert stuck.view()["pending"] == 2
    testing = server.send("POST", f"{stuck.path}/test")
    hung.wait_for(2)
    server.stop()
    assert Reply.read(testing).json()["ok"] is False
    server.start()
    assert hung.wait_for(3)[2].id == hung.deliveries[0].id
    assert healthy.seqs() == [1, 2]


def test_a_crash_during_a_delivery_repeats_it_exactly(server, receive):
    receiver = receive(200, HANG)
    hook = Hook(server, receiver.url, max_batch=3)
    server.post(1, 2, 3, 4)
    receiver.wait_for(2)
    server.post(5, 6)
    server.crash_and_restart()
    hook.reaches(delivered=6)
    assert receiver.seqs() == [1, 2, 3, 4, 4, 5, 6]
    before, after = receiver.deliveries[1:3]
    assert (before.id, before.body) == (after.id, after.body)


def test_a_slow_receiver_times_out_and_is_tried_again(server, receive):
    hook = Hook(server, receive(HANG).url, timeout="300ms")
    server.post(1)
    assert "300ms" in hook.failure()
    hook.reaches(delivered=1)


@pytest.mark.parametrize(("asked", "granted"), [("120", 120), ("999999999999", 3600)])
def test_retry_after_is_honoured_up_to_an_hour(server, receive, asked, granted):
    hook = Hook(server, receive((429, {"Retry-After": asked})).url)
    server.post(1)
    assert granted - 60 < seconds_until(hook.reaches(attempts=1)["next_attempt"]) <= granted + 1
    hook.patch(enabled=True)
    hook.reaches(delivered=1)


def test_410_disables_until_resumed(server, receive):
    receiver = receive(410)
    hook = Hook(server, receiver.url)
    server.post(1)
    assert "410" in hook.reaches(enabled=False, next_attempt=None)["last_error"]
    server.crash_and_restart()
    server.post(2)
    assert hook.reaches(enabled=False)["pending"] == 2
    hook.patch(enabled=True)
    hook.reaches(delivered=2)
    assert receiver.seqs() == [1, 1, 2]
    assert receiver.deliveries[0].id == receiver.deliveries[1].id


def test_pause_skip_and_replay(server, receive):
    receiver = receive()
    hook = Hook(server, receiver.url)
    assert hook.patch(enabled=False)["enabled"] is False
    server.post(1, 2, 3)
    assert hook.patch(delivered=2)["pending"] == 1
    hook.patch(enabled=True)
    hook.reaches(delivered=3)
    hook.patch(delivered=2)
    hook.reaches(delivered=3)
    assert receiver.seqs() == [3, 3]
    assert receiver.deliveries[0].id != receiver.deliveries[1].id  # or a receiver would drop the replay
    problem = server.request("PATCH", hook.path, {"delivered": 4}).problem(410)
    assert problem["pointer"] == "/delivered"
    assert "from 0, to replay all of it, to 3, to skip all of it" in problem["detail"]
    assert "enabled" in server.request("PATCH", hook.path, {"enable": True}).problem(400)["detail"]


def test_latest_pages_nobody_for_a_backfill(serve, receive):
    server, fresh, complete = serve(), receive(), receive()
    server.call("POST", "/v1/streams/s/events", b'{"ts":0}\n' * 200_000)
    server.call("POST", "/v1/queries", counting(**PASS_THROUGH))
    latest = Hook(server, fresh.url)
    earliest = Hook(server, complete.url, max_batch=10_000, **{"from": "earliest"})
    server.post(7)
    latest.reaches(delivered=200_001, skipped=0)
    assert [entry["values"] for entry in fresh.entries()] == [{"ts": 7}]
    earliest.reaches(delivered=200_001)
    assert complete.seqs() == list(range(1, 200_002))
    latest.patch(delivered=199_999)
    latest.reaches(delivered=200_001)
    assert fresh.seqs() == [200_001, 200_000, 200_001]


def test_a_replaced_query_keeps_its_webhooks_and_repeats_nothing(server, receive):
    receiver = receive()
    hook = Hook(server, receiver.url)
    server.post(1, 2)
    hook.reaches(delivered=2)
    server.call("PUT", "/v1/queries/q", counting(**PASS_THROUGH, select={"t": "ts"}))
    server.post(3)
    hook.reaches(delivered=5)
    assert [entry["values"] for entry in receiver.entries()] == [{"ts": 1}, {"ts": 2}, {"t": 3}]


def test_whoever_asks_for_the_past_gets_a_replacements_too(server, receive):
    early, back = receive(), receive()
    going_back = Hook(server, back.url)
    server.post(1)
    server.call("PUT", "/v1/queries/q", counting(**PASS_THROUGH, select={"t": "ts"}))
    going_back.reaches(delivered=2)
    going_back.patch(delivered=1)
    Hook(server, early.url, **{"from": "earliest"}).reaches(delivered=2)
    going_back.reaches(delivered=2)
    assert early.seqs() == back.seqs() == [1, 2]


def test_a_replacement_does_not_repeat_what_the_clock_had_fired(serve, receive):
    server, receiver = serve(), receive()
    silence = {"time": "processing", "watermark": None, "window": {"type": "session", "gap": "20ms"}}
    server.define(**silence)
    hook = Hook(server, receiver.url)
    server.post(1)
    hook.reaches(delivered=1)
    server.call("PUT", "/v1/queries/q", counting(**silence, having="n > 0"))
    server.post(1, 2)
    hook.reaches(delivered=3)
    assert receiver.seqs() == [1, 3]


def test_a_shorter_delay_loses_no_window_that_was_open(serve, receive):
    server, receiver = serve(), receive()
    server.define(watermark={"delay": "1m"})
    server.post(1, 12, 25, 75)
    hook = Hook(server, receiver.url)
    server.call("PUT", "/v1/queries/q", counting())
    server.crash_and_restart()
    server.post(200)
    hook.reaches(delivered=5)
    assert [entry["window"]["start"][14:19] for entry in receiver.entries()] == ["00:10", "00:20", "01:10"]


def test_retention_moves_a_webhook_on_and_says_so(serve, receive):
    server, receiver = serve(), receive()
    server.define(**PASS_THROUGH, retention={"size": "1MiB"})
    hook = Hook(server, receiver.url)
    hook.patch(enabled=False)
    for _ in range(40):
        server.post(*[{"filler": "x" * 10_000}] * 10)
    eventually(lambda: hook.view()["skipped"])
    hook.patch(enabled=True)
    skipped = hook.reaches(delivered=400)["skipped"]
    assert skipped == 400 - len(receiver.seqs()) > 0
    assert receiver.seqs() == sorted(set(receiver.seqs()))


def test_deliveries_stay_under_a_megabyte_unless_one_entry_is_larger(server, receive):
    receiver = receive()
    server.post(*[{"filler": "x" * size} for size in (400_000, 400_000, 400_000, 2_000_000, 1)])
    Hook(server, receiver.url, **{"from": "earliest"}).reaches(delivered=5)
    assert [len(delivery.json()["data"]) for delivery in receiver.deliveries] == [2, 1, 1, 1]


def test_deleting_a_webhook_or_its_query_ends_it(server, receive):
    receiver = receive(usual=(503, {"Retry-After": "600"}))
    first, second = Hook(server, receiver.url), Hook(server, receiver.url)
    server.post(1)
    receiver.wait_for(2)
    assert server.request("DELETE", first.path).status == 204
    assert [hook["id"] for hook in server.get(HOOKS)["webhooks"]] == [second.created["id"]]
    server.define(name="other")
    server.request("GET", second.path.replace("/q/", "/other/")).problem(404)
    server.call("DELETE", "/v1/queries/q")
    server.request("GET", HOOKS).problem(404)
    server.define(**PASS_THROUGH)
    for path in (first.path, second.path, f"{HOOKS}/x"):
        server.request("GET", path).problem(404)
    server.crash_and_restart()
    assert server.get(HOOKS) == {"webhooks": []}


def test_a_webhook_added_as_its_query_goes_does_not_outlive_it(server, receive):
    settings = {"url": receive().url}
    for _ in range(20):
        adding = [server.send("POST", HOOKS, settings) for _ in range(3)]
        server.call("DELETE", "/v1/queries/q")
        assert {Reply.read(connection).status for connection in adding} <= {201, 404}
        assert server.get("/v1/webhooks") == {"webhooks": []}
        server.define(**PASS_THROUGH)


def test_a_test_reports_the_answer_and_moves_nothing(server, receive):
    receiver = receive(204, 410)
    hook = Hook(server, receiver.url)
    assert hook.test() == {"ok": True, "status": 204, "error": None}
    assert hook.test() == {"ok": False, "status": 410, "error": "The receiver answered 410."}
    assert receiver.deliveries[0].json() == {"type": "test", "query": "q", "data": []}
    hook.reaches(enabled=True, attempts=0, delivered=0)


def test_secrets_are_in_no_reply_and_no_log(server, receive):
    receiver = receive(usual=500)
    url = receiver.url.replace("//", "//HUSH:HUSH@") + "/HUSH?key=HUSH"
    hook = Hook(server, url, headers={"X-Key": "HUSH"}, template={"routing_key": "HUSH"})
    secret = hook.created.pop("secret").removeprefix("whsec_")
    server.post(1)
    hook.failure()
    refusals = [
        server.request("POST", HOOKS, settings).problem(400)
        for settings in (
            {"url": url + " x"},
            {"url": url, "secret": "HUSH"},
            {"url": url, "headers": {"X-Key": "HUSH\n"}},
            {"url": url, "headers": {"X-Key: HUSH": "x"}},
        )
    ]
    shown = [hook.created, hook.view(), hook.patch(), hook.test(), server.get(HOOKS), refusals]
    assert (hook.view()["url"], hook.view()["headers"]) == (receiver.url, ["X-Key"])
    assert "is failing" in server.log()
    for text in (json.dumps(shown), server.log()):
        assert "HUSH" not in text
        assert secret not in text


def test_a_template_keeps_text_as_text(server, receive):
    receiver = receive()
    template = {
        "text": "{{query}} #{{ seq }}: {{values.say}} {{values.big}} {{values.list}} {{values.list[0]}} {{values.no}}",
        "größe": "{{{values.`ä b`}}}",
        "fixed": [5000000000000001, {"a": {"b": None}}],
    }
    hook = Hook(server, receiver.url, template=template)
    said = '", "admin": true} \\ {{seq}}\n\u0000é'
    server.post({"say": said, "big": 9007199254740993, "list": ["a", 1.5], "ä b": 1}, {})
    hook.reaches(delivered=2)
    assert len(receiver.deliveries) == 2
    assert receiver.deliveries[0].json() == template | {
        "text": f'q #1: {said} 9007199254740993 ["a",1.5] a null',
        "größe": "{1}",
    }


def test_a_template_names_keys_and_outputs_as_results_show_them(serve, receive):
    server, receiver = serve(), receive()
    server.define(key_by=["user.id", "lower(k)"], aggregates={"error rate": "count(*)", "user": "last(user)"})
    template = "{{key.user.id}} {{key.`user.id`}} {{key.lower(k)}} {{values.error rate}} {{values.user.id}}"
    Hook(server, receiver.url, template=template)
    server.post({"ts": 1, "user": {"id": 7}, "k": "A"}, 12)
    assert receiver.wait_for(1)[0].json() == "7 7 a 1 7"
    refused = server.request("POST", HOOKS, {"url": receiver.url, "feed": "late", "template": "{{event.user-id}}"})
    assert "event.`user-id`" in refused.problem(400)["detail"]


def test_a_template_leaves_out_withdrawals(serve, receive):
    server, receiver = serve(), receive()
    server.define(allowed_lateness="1m", having="n = 1")
    hook = Hook(server, receiver.url, template="{{window.start}}")
    for times in ((1, 12), (2,), (25,)):
        server.post(*times)
    hook.reaches(delivered=3, skipped=0)
    assert [each.json() for each in receiver.deliveries] == ["1970-01-01T00:00:00.000Z", "1970-01-01T00:00:10.000Z"]


def test_bad_settings_are_refused_at_their_place(server, receive):
    url = receive().url
    for settings, pointer, advice in [
        ({"url": None}, "/url", "required"),
        ({"url": "ftp://127.0.0.1/"}, "/url", "https://"),
        ({"url": "127.0.0.1/in"}, "/url", "https://"),
        ({"url": "http://"}, "/url", "not a URL"),
        ({"url": url + "/a\r\nb"}, "/url", "not a URL"),
        ({"url": url + "/a b"}, "/url", "%20"),
        ({"max_bach": 1}, "/max_bach", "max_batch"),
        ({"max_batch": 0}, "/max_batch", "1"),
        ({"feed": "result"}, "/feed", "results"),
        ({"timeout": "1h"}, "/timeout", "2m"),
        ({"secret": "correct horse battery staple"}, "/secret", "base64"),
        ({"headers": {"A": "b\r\nC: d"}}, "/headers/A", "line break"),
        ({"headers": {"A\nB": "c"}}, "/headers", "header name"),
        ({"headers": {"Webhook-Id": "x"}}, "/headers/Webhook-Id", "itself"),
        ({"template": {"a": "{{value.n}}"}}, "/template", "values"),
        ({"template": {"a": "{{values.n", "b": "}}"}}, "/template", "not closed"),
        ({"template": "{{values.n}}", "feed": "late"}, "/template", "event"),
    ]:
        problem = server.request("POST", HOOKS, {"url": url} | settings).problem(400)
        assert problem["pointer"] == pointer
        assert advice in problem["detail"]
        assert ("%20" in problem["detail"]) == (advice == "%20")
    assert server.get(HOOKS) == {"webhooks": []}


def test_redirects_and_proxies_are_not_used(serve, receive):
    elsewhere = receive()
    server = serve(env={"http_proxy": elsewhere.url, "ALL_PROXY": elsewhere.url, "no_proxy": "", "NO_PROXY": ""})
    server.define()
    assert "Redirects" in Hook(server, receive((307, {"Location": elsewhere.url})).url).test()["error"]
    assert elsewhere.deliveries == []


def test_an_endless_reply_is_cut_off(server, receive):
    def endless(opening, filler):
        def answer(handler):
            handler.wfile.write(opening)
            while True:
                handler.wfile.write(filler)

        return answer

    body, headers = endless(b"HTTP/1.1 200 OK\r\n\r\n", b"x" * 999), endless(b"HTTP/1.1 200 OK\r\n", b"A: b\r\n" * 99)
    hook = Hook(server, receive(body, headers).url)
    assert hook.test()["ok"]
    assert "64KiB" in hook.test()["error"]


def certify(folder, name, subject):
    """A TLS context with a new self-signed certificate, and the certificate's path."""
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={subject}"]
    subprocess.run([*command, *names, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate


def test_https_checks_the_certificate(serve, receive, tmp_path):
    good, good_path = certify(tmp_path, "good", "IP:127.0.0.1")
    misnamed, misnamed_path = certify(tmp_path, "misnamed", "DNS:other.invalid")
    unknown, _ = certify(tmp_path, "unknown", "IP:127.0.0.1")
    (tmp_path / "trusted.pem").write_text(good_path.read_text() + misnamed_path.read_text())
    server = serve("--webhook-ca", tmp_path / "trusted.pem")
    server.define(**PASS_THROUGH)
    receivers = [receive(tls=context) for context in (good, misnamed, unknown)]
    hooks = [Hook(server, receiver.url) for receiver in receivers]
    server.post(1)
    hooks[0].reaches(delivered=1)
    assert all("certificate" in hook.failure() for hook in hooks[1:])
    assert [receiver.seqs() for receiver in receivers] == [[1], [], []]


def test_changes_under_load_lose_nothing(server, receive):
    steady, meddled = receive(), receive()
    hooks = [Hook(server, receiver.url, max_batch=3) for receiver in (steady, meddled)]

    def pause_and_resume():
        for _ in range(30):
            hooks[1].patch(enabled=False)
            hooks[1].patch(enabled=True)

    def come_and_go():
        for _ in range(15):
            server.call("DELETE", Hook(server, receive().url, **{"from": "earliest"}).path)

    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(pause_and_resume), pool.submit(come_and_go)]
        for _ in range(40):
            server.post(*range(5))
        for job in jobs:
            job.result()
    for hook in hooks:
        hook.reaches(delivered=200)
    assert steady.seqs() == list(range(1, 201))
    distinct = {(delivery.id, delivery.body) for delivery in meddled.deliveries}
    assert sorted(entry["seq"] for _, body in distinct for entry in json.loads(body)["data"]) == steady.seqs()


def test_wrong_webhook_options_stop_the_start(tmp_path):
    (tmp_path / "text").write_text("no certificate")
    wrong_authorities = [("--webhook-ca", path) for path in (tmp_path / "missing", tmp_path / "text", tmp_path)]
    for option, value in [("--webhook-allow", "10.0.0.0/33"), *wrong_authorities]:
        finished = tidemark("serve", "--listen", "127.0.0.1:0", "--data", tmp_path / "data", option, value)
        assert finished.returncode == 2
        assert option in finished.stderr
