"""Every operation is called for real, and its request and reply are held against the document's schemas."""

import json
import re

import jsonschema
from conftest import counting


class Checked:
    def __init__(self, server):
        self.server = server
        self.document = server.get("/openapi.json")
        self.called = set()

    def validate(self, value, schema):
        whole = {"components": self.document["components"]} | schema
        jsonschema.Draft202012Validator(whole).validate(value)

    def find(self, method, url):
        for pattern, operations in self.document["paths"].items():
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", pattern), url.split("?")[0]):
                return operations[method.lower()]
        raise AssertionError(f"{url} is not described")

    def __call__(self, method, url, body=None, status=200, accept="*/*"):
        operation = self.find(method, url)
        self.called.add(operation["operationId"])
        if body is not None and status < 400:
            self.validate(body, operation["requestBody"]["content"]["application/json"]["schema"])
        reply = self.server.request(method, url, body, {"Accept": accept})
        assert reply.status == status, reply.body
        problem = self.document["components"]["responses"]["Problem"]
        described = problem if status >= 400 else operation["responses"][str(status)]
        if not reply.body:
            assert "content" not in described
            return None
        kind = reply.headers.get_content_type()
        value = reply.json() if re.search(r"[/+]json$", kind) else reply.body.decode()
        self.validate(value, described["content"][kind]["schema"])
        return value

    def all_operations(self):
        paths = self.document["paths"].values()
        return {each["operationId"] for path in paths for name, each in path.items() if name != "parameters"}


def use_queries(call):
    corrected = counting(key_by=["k"], allowed_lateness="1m", trigger={"count": 100}, into="out")
    call("POST", "/v1/queries", corrected, 201)
    call("POST", "/v1/queries", call("GET", "/v1/queries/q"))
    call("POST", "/v1/queries", counting(windw={}), 400)
    alert = counting(name="alert", having="n > 0", emit="changes", dedupe={"by": ["ts"], "within": "1m"})
    call("PUT", "/v1/queries/alert", alert, 201)
    call("PUT", "/v1/queries/alert", alert | {"having": "n > 1"})
    call("PUT", "/v1/queries/top", counting(name="top", key_by=["k"], top={"n": 1, "by": "n"}), 201)
    join = {"stream": "t", "on": ["k"], "within": ["0s", "1m"]}
    call("PUT", "/v1/queries/pairs", counting(name="pairs", join=join, window=None, aggregates=None), 201)


def use_streams(call):
    call("POST", "/v1/streams/s/events", [{"ts": 1, "k": "a"}, {"ts": 2, "k": "a"}, {"ts": 12}, {}])
    call("POST", "/v1/streams/s/events?wait=false", {"ts": 3, "k": "a"}, 202)
    call("POST", "/v1/streams/s/events", b"{}\n{", 400)
    call("POST", "/v1/streams/s/watermark", {"time": 15000})
    call("PUT", "/v1/streams/spare", {"retention": {"age": "1d"}})
    call("DELETE", "/v1/streams/spare", status=204)
    call("DELETE", "/v1/streams/s", status=409)
    call("GET", "/v1/cluster", status=404)
    for url in ("/v1/streams", "/v1/streams/s", "/v1/streams/s/events?limit=2", "/v1/queries"):
        call("GET", url)


def use_feeds(call):
    assert call("GET", "/v1/queries/q/windows")["windows"]
    call("POST", "/v1/queries/q/fire")
    call("POST", "/v1/queries/q/flush")
    assert any("replaces" in result for result in call("GET", "/v1/queries/q/results")["results"])
    assert call("GET", "/v1/queries/alert/results")["results"][0]["passing"]
    assert call("GET", "/v1/queries/q/results?after=latest")["waiting_for"]
    assert call("GET", "/v1/queries/q/late")["late"]
    call("GET", "/v1/queries/q/results?after=99", status=410)
    for accept in ("application/x-ndjson", "text/csv", "text/event-stream"):
        call("GET", "/v1/queries/q/results?limit=1", accept=accept)
    assert call("POST", "/v1/preview", {"query": counting(), "batches": [[{"ts": 1}, {"ts": 12}, {}]]})["windows"]


def use_webhooks(call):
    settings = {"url": call.server.url + "/nowhere", "headers": {"X-Team": "a"}, "template": {"text": "{{seq}}"}}
    url = f"/v1/queries/q/webhooks/{call('POST', '/v1/queries/q/webhooks', settings, 201)['id']}"
    call("GET", "/v1/queries/q/webhooks")
    call("GET", "/v1/webhooks?failing=false&limit=1")
    call("POST", url + "/test")
    call("PATCH", url, {"enabled": False, "delivered": 0})
    call("GET", url)
    call("DELETE", url, status=204)


def test_requests_and_replies_match_the_document(server):
    call = Checked(server)
    for use in (use_queries, use_streams, use_feeds, use_webhooks):
        use(call)
    call("DELETE", "/v1/queries/q", status=204)
    for url in ("/healthz", "/metrics", "/openapi.json"):
        call("GET", url)
    assert call.called == call.all_operations()


def test_every_schema_is_sound_and_every_reference_leads_somewhere(server):
    document = server.get("/openapi.json")
    for schema in document["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)
    for kind, name in re.findall(r'"#/components/(\w+)/([\w-]+)"', json.dumps(document)):
        assert name in document["components"][kind]
