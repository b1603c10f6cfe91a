"""`tidemark run` and `tidemark send`."""

import gzip
import json
import os
import pty
import select
import socket
import subprocess
import threading
from contextlib import closing, contextmanager

import pytest
from conftest import BINARY, PATIENCE, counting, environment, eventually, tidemark
from receiver import Receiver

# Out of order, and full of what looks like the end of an event.
EVENTS = [{"ts": i * 37 % 100, "note": '}\n{ "],[" \\ é\\', "deep": [{"a": {}}, {"b": [i]}]} for i in range(100)]
COUNTS = [10] * 10
SMALL_BATCHES = ("--batch-size", "200B")


def ndjson(events):
    return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events).encode()


def timed(*times):
    return ndjson({"ts": time} for time in times)


FORMS = {
    "ndjson": ndjson(EVENTS),
    "no last newline": ndjson(EVENTS)[:-1],
    "windows": b"\xef\xbb\xbf" + ndjson(EVENTS).replace(b"\n", b"\r\n\r\n"),
    "one line": ndjson(EVENTS).replace(b"\n", b""),
    "pretty": "\n".join(json.dumps(event, indent=0) for event in EVENTS).encode(),
    "array": json.dumps(EVENTS).encode(),
    "pretty array": b"\xef\xbb\xbf" + json.dumps(EVENTS, indent=2).encode() + b"\n",
    "joined files": b"\xef\xbb\xbf".join([b"", json.dumps(EVENTS[:50]).encode(), ndjson(EVENTS[50:])]),
    "gzip members": gzip.compress(ndjson(EVENTS)[:999]) + gzip.compress(ndjson(EVENTS)[999:]),
    "zstd": subprocess.run(["zstd", "-c"], input=json.dumps(EVENTS).encode(), capture_output=True, check=True).stdout,
}

MALFORMED = {
    "bad value": (timed(*range(50)) + b'{"ts": nope}\n' + timed(1), ":51"),
    "unclosed event": (timed(*range(50)) + b'{"ts": 1\n', ":51"),
    "unclosed string": (b'[{"ts": 1},\n{"ts": "1},\n{"ts": 2}]', ":2"),
    "missing comma": (b'[{"ts": 1},\n{"ts": 2}\n{"ts": 3}]', ":3"),
    "unclosed array": (b'[{"ts": 1},\n{"ts": 2}', ":2"),
    "number in array": (b'[{"ts": 1},\n\n7]', ":3"),
    "csv": (b"ts,page\n1,/a\n", ":1"),
    "cut gzip": (gzip.compress(ndjson(EVENTS))[:-5], ": The compressed data is cut short"),
}


class CountingRelay:
    """Passes one connection on to a port, and counts the bytes that its client sends."""

    def __init__(self, port):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.settimeout(PATIENCE)
        self.url, self.uploaded = f"http://127.0.0.1:{self.listener.getsockname()[1]}", 0
        self.thread = threading.Thread(target=self.relay, args=[port])
        self.thread.start()

    def relay(self, port):
        with self.listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while piece := (sender := select.select([client, server], [], [])[0][0]).recv(1 << 20):
                (server if sender is client else client).sendall(piece)
                self.uploaded += len(piece) * (sender is client)

    def close(self):
        self.thread.join()
        self.listener.close()


@pytest.fixture
def write(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return tmp_path / name

    return save


@pytest.fixture
def query(write):
    return write("query.json", counting(name=None, stream=None))


def parse(finished):
    assert finished.returncode == 0, finished.stderr
    return [json.loads(line) for line in finished.stdout.splitlines()]


def counts(results):
    return [result["values"]["n"] for result in results]


def send(server, *arguments, **options):
    return tidemark("send", "s", "--url", server.url, *arguments, **options)


def stored(server):
    return server.get("/v1/streams/s")["events"]


@contextmanager
def piped(*arguments):
    """A command that reads a pipe, and must end well once that is closed."""
    pipe = subprocess.PIPE
    with subprocess.Popen([BINARY, *arguments], stdin=pipe, stdout=pipe, bufsize=0, env=environment()) as process:
        try:
            yield process
            process.stdin.close()
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()


def next_result(process):
    assert select.select([process.stdout], [], [], PATIENCE)[0]
    return json.loads(process.stdout.readline())


@pytest.mark.parametrize("form", FORMS)
def test_run_reads_every_form_at_any_batch_size(write, form):
    identity, events = write("identity.json", {}), write("events", FORMS[form])
    for size in ("1B", "7B", "200B", "1MiB"):
        assert [each["values"] for each in parse(tidemark("run", identity, events, "--batch-size", size))] == EVENTS


def test_send_gives_the_results_of_run_for_every_form(server, write, query):
    expected = parse(tidemark("run", query, write("events", FORMS["ndjson"]), *SMALL_BATCHES))
    assert counts(expected) == COUNTS
    for name, content in FORMS.items():
        stream = name.replace(" ", "-")
        server.define(name=stream, stream=stream)
        sent = tidemark("send", stream, write("events", content), "--url", server.url, "--batch-size", "1KiB")
        assert (sent.returncode, sent.stdout, sent.stderr) == (0, f"Sent 100 events to {stream}.\n", "")
        assert server.results(stream) == expected[:9]


@pytest.mark.parametrize("fault", MALFORMED)
def test_malformed_input_is_named_by_file_and_line(server, write, query, fault):
    content, place = MALFORMED[fault]
    events = write("events", content)
    for finished in (tidemark("run", query, events, *SMALL_BATCHES), send(server, events, *SMALL_BATCHES)):
        assert finished.returncode == 3
        assert f"tidemark: {events}{place}" in finished.stderr


def test_run_holds_across_files_unless_they_are_ordered(write, query, tmp_path):
    files = write("new", timed(21, 35)), write("empty", b""), write("old", timed(1, 2) + b"{}")
    held = tidemark("run", query, *files)
    assert counts(parse(held)) == [2, 1, 1]
    assert "1 of 5 events were invalid" in held.stderr
    ordered = tidemark("run", query, *files, "--ordered", "--late", tmp_path / "late")
    assert counts(parse(ordered)) == [1, 1]
    assert f'2 of 5 events were late; the first, in {files[2]}, is {{"ts":1}}' in ordered.stderr
    kept = [json.loads(line)["event"] for line in (tmp_path / "late").read_text().splitlines()]
    assert kept == [{"ts": 1}, {"ts": 2}, {}]


@pytest.mark.parametrize("text", [b'{"ts": 1}\n{"ts": 12}\n', b'[{"ts": 1}, {"ts": 12}'])
def test_run_answers_while_its_input_is_open(query, text):
    with piped("run", query) as process:
        for byte in text:
            process.stdin.write(bytes([byte]))
        assert next_result(process)["values"] == {"n": 1}
        process.stdin.write(b"]" if text.startswith(b"[") else b"")


def test_run_fires_on_the_clock(write):
    query = write("query.json", counting(time="processing", watermark=None, window={"type": "session", "gap": "50ms"}))
    with piped("run", query) as process:
        process.stdin.write(b"{}")
        assert next_result(process)["values"] == {"n": 1}


def test_run_takes_a_file_for_each_stream(write):
    query, first, second = write("q", counting(stream=["a", "b"])), write("1", timed(1, 15)), write("2", timed(2))
    assert counts(parse(tidemark("run", query, f"a={first}", f"b={second}"))) == [2, 1]
    assert "STREAM=FILE" in tidemark("run", query, first).stderr
    assert "only: a, b" in tidemark("run", query, f"c={first}").stderr


def test_a_wrong_command_line_does_nothing(server, write, query, tmp_path):
    events = write("events", timed(1))
    for finished, advice in [
        (tidemark("run", write("wrong", counting(window={"type": "tumbling"})), events), "window.size"),
        (tidemark("run", query, events, tmp_path / "missing"), "missing: No such file"),
        (tidemark("run", query, tmp_path), "is a folder"),
        (tidemark("run", query, "--late", events, events), "File exists"),
        (send(server, events, tmp_path / "missing"), "missing: No such file"),
        (send(server, events, "--source", "a&b"), "source"),
        (tidemark("send", "s", events, "--url", "ftp://127.0.0.1"), "--url"),
    ]:
        assert (finished.returncode, finished.stdout) == (2, "")
        assert advice in finished.stderr
    assert server.get("/v1/streams")["streams"] == []


def test_a_file_in_place_of_the_stream_is_refused(server, write, tmp_path):
    write("events.ndjson", timed(1))
    finished = tidemark("send", "events.ndjson", "--url", server.url, cwd=tmp_path, input="")
    assert finished.returncode == 2
    assert "stream first" in finished.stderr


def test_run_fails_when_its_output_is_lost(write, query):
    with open("/dev/full", "w") as full:
        command = [BINARY, "run", query, write("events", timed(1))]
        finished = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, check=False, env=environment())
    assert finished.returncode == 1
    assert b"No space left" in finished.stderr


def test_sending_a_file_again_adds_nothing(server, write):
    plain = write("plain", FORMS["ndjson"])
    assert send(server, plain, *SMALL_BATCHES).returncode == 0
    server.crash_and_restart()
    again = send(server, write("packed", FORMS["gzip members"]), *SMALL_BATCHES)
    assert again.returncode == 0
    assert "there already" in again.stdout
    assert stored(server) == 100


def test_equal_batches_are_not_mistaken_for_repeats(server, write):
    tail = timed(*[7] * 100)
    assert send(server, write("a", timed(1) + tail), write("b", timed(2) + tail), *SMALL_BATCHES).returncode == 0
    for _ in range(2):
        assert send(server, input='{"ts": 1}').returncode == 0
    assert stored(server) == 204


@pytest.mark.parametrize("size", ["200B", "1MiB"])
@pytest.mark.parametrize(
    "form", [ndjson, lambda events: ndjson(events)[:-1], lambda events: json.dumps(events).encode()]
)
def test_a_file_that_has_grown_adds_only_what_is_new(server, write, form, size):
    for count in (1, 2, 2, 9, 10, 60, 100):
        assert send(server, write("log", form(EVENTS[:count])), "--batch-size", size).returncode == 0
        assert stored(server) == count
    assert server.get("/v1/streams/s/events")["events"] == EVENTS


def test_a_log_that_was_sent_in_many_parts_is_not_uploaded_once_for_each(server, write):
    log, parts = b"", 30
    for run in range(parts):
        log += ndjson({"run": run, "line": line, "pad": "x" * 1000} for line in range(10 + run % 4))
        with closing(CountingRelay(server.port)) as relay:
            assert tidemark("send", "s", write("log", log), "--url", relay.url).returncode == 0
        assert stored(server) == log.count(b"\n")
    assert relay.uploaded < 5 * len(log)  # offering all the rest each time makes it 16 times


def test_files_that_start_alike_are_each_sent_whole_and_may_grow(server, write):
    for expected, times in [
        (3, (0, 1, 2)),
        (6, (0, 3, 4)),
        (8, (0, 5)),
        (9, (0, 5, 6)),
        (12, (0, 1, 7)),
        (12, (0, 3, 4)),
    ]:
        assert send(server, write("log", timed(*times))).returncode == 0
        assert stored(server) == expected


def test_a_mended_file_goes_on_where_it_failed(server, write):
    server.define()
    assert send(server, write("events", FORMS["ndjson"] + b"{oops}"), *SMALL_BATCHES).returncode == 3
    assert 0 < stored(server) <= 100
    assert send(server, write("events", FORMS["ndjson"] + b'{"ts":100}'), *SMALL_BATCHES).returncode == 0
    assert counts(server.results()) == COUNTS


def test_send_exits_1_for_late_or_invalid_events(server, write):
    server.define()
    finished = send(server, write("new", timed(50)), write("old", timed(1, 2) + b"{}"), "--ordered", "--source", "x")
    assert finished.returncode == 1
    assert "query q: 2 late, 0 dated in the future, 1 invalid" in finished.stderr
    assert [entry["source"] for entry in server.late()] == ["x"] * 3


def test_send_follows_a_pipe_through_a_crash(server):
    server.define()
    with piped("send", "s", "--url", server.url) as process:
        process.stdin.write(timed(1, 12))
        eventually(server.results)
        server.stop(9)
        process.stdin.write(timed(13, 25))
        server.start()
    assert stored(server) == 4


def test_send_needs_the_token_and_a_server(serve, write):
    server, events = serve("--token", "all", "--ingest-token", "post"), write("events", timed(1))
    refused = send(server, events)
    assert refused.returncode == 4
    assert "--token" in refused.stderr
    assert send(server, events, env={"TIDEMARK_TOKEN": "post"}).returncode == 0
    server.stop()
    absent = send(server, events, "--retry-for", "1s")
    assert absent.returncode == 4
    assert f"cannot reach {server.url}" in absent.stderr


@pytest.mark.parametrize(("family", "host"), [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "[::1]")])
def test_send_keeps_a_local_token_from_a_proxy(write, family, host):
    with closing(Receiver()) as proxy, socket.socket(family) as absent:
        try:
            absent.bind((host.strip("[]"), 0))
        except OSError:
            pytest.skip(f"this machine has no {host}")
        proxy.open()
        options = ["--url", f"http://{host}:{absent.getsockname()[1]}", "--token", "secret", "--retry-for", "1s"]
        proxied = {"http_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}
        assert tidemark("send", "s", write("events", timed(1)), *options, env=proxied).returncode == 4
        assert proxy.deliveries == []


def test_send_draws_progress_on_a_terminal(server, write):
    screen, terminal = pty.openpty()
    command = [BINARY, "send", "s", write("events", timed(1)), "--url", server.url]
    subprocess.run(command, stderr=terminal, check=True, env=environment(), timeout=PATIENCE)
    assert b"#] 100%" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
