import subprocess


def test_metrics_pass_promtool_and_count_what_happened(server):
    server.define()
    server.call("POST", "/v1/queries/q/webhooks", {"url": server.url + "/nowhere"})
    server.post(1, 12)
    server.post(3, {})
    server.request("POST", "/v1/streams/s/events", b"{").problem(400)

    text = server.request("GET", "/metrics").body.decode()
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stderr
    samples = dict(line.split() for line in text.splitlines() if not line.startswith("#"))
    expected = {
        'tidemark_stream_events_total{stream="s"}': "4",
        'tidemark_stream_refused_batches_total{stream="s"}': "1",
        'tidemark_query_state{query="q",state="running"}': "1",
        'tidemark_query_results_total{query="q"}': "1",
        'tidemark_query_late_entries_total{query="q",reason="late"}': "1",
        'tidemark_query_late_entries_total{query="q",reason="invalid"}': "1",
        'tidemark_query_watermark_timestamp_seconds{query="q"}': "11.999",
        'tidemark_webhook_pending_entries{query="q",webhook="3"}': "1",
    }
    assert {name: samples.get(name) for name in expected} == expected
