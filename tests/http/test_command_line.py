"""Commands, options, exit codes, signals and the log."""

import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import pytest
from conftest import Reply, eventually, tidemark


def test_version_and_help():
    assert re.fullmatch(r"tidemark \d+\.\d+\.\d+\n", tidemark("--version").stdout)
    assert "serve" in tidemark("--help").stdout
    shown = tidemark("serve", "--help", env={"TIDEMARK_THREADS": "nonsense"})
    assert shown.returncode == 0
    assert "--max-body SIZE" in shown.stdout
    assert "Default: 127.0.0.1:7171" in shown.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Usage"),
        (["serv"], 'did you mean "serve"'),
        (["serve", "--lisen", "x"], "did you mean --listen"),
        (["serve", "--data"], "--data needs a value"),
        (["serve", "--listen", "127.0.0.1:0", "--token", "--data=x"], "--token needs a value"),
        (["run", "--ordered=true", "query.json"], "--ordered takes no value"),
        (["run", "--help=1"], "--help takes no value"),
        (["run", "--late=--file"], "usage: tidemark run"),
        (["serve", "folder"], 'does not take "folder"'),
        (["serve", "--threads", "0"], "--threads"),
        (["serve", "--max-body", "64"], "--max-body"),
        (["serve", "--max-body", "2GiB"], "at most 1GiB"),
        (["serve", "--max-uploads", "1MiB"], "at least --max-body"),
        (["serve", "--client-timeout", "0s"], "from 1s"),
        (["serve", "--listen", "127.0.0.1"], "127.0.0.1:7171"),
        (["serve", "--listen", "http://127.0.0.1:1"], "127.0.0.1:7171"),
        (["serve", "--token", ""], "empty"),
        (["serve", "--token", "two words"], "without spaces"),
        (["serve", "--token", "same", "--read-token", "same"], "must differ"),
        (["serve", "--cors-origin", "*"], "https://shop.example"),
        (["serve", "--cors-origin", "shop.example"], "https://shop.example"),
        (["serve", "--tls-key", "key.pem"], "both or neither"),
    ],
)
def test_a_wrong_command_line_exits_2_and_touches_nothing(arguments, message, tmp_path):
    ran = tidemark(*arguments, cwd=tmp_path)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert message in ran.stderr
    assert not list(tmp_path.iterdir())


def test_a_misspelt_option_does_not_echo_its_value():
    assert "hunter2" not in tidemark("serve", "--tokn=hunter2").stderr
    assert "hunter2" not in tidemark("serve", "--token", "--read-token", "hunter2").stderr


def test_messages_keep_text_on_one_printable_line():
    assert tidemark("a\nb\x1b[31m\u202e é").stderr.startswith(
        'tidemark: unknown command "a\\u000ab\\u001b[31m\\u202e é";'
    )


def test_an_argument_beats_the_environment_which_beats_the_default(serve, tmp_path):
    body = b" " * 1500
    small = {"TIDEMARK_MAX_BODY": "1KiB", "TIDEMARK_TOKEN": ""}
    assert serve(env=small).request("POST", "/v1/streams/s/events", body).status == 413
    assert serve("--max-body=2KiB", env=small).request("POST", "/v1/streams/s/events", body).status == 200
    assert "TIDEMARK_MAX_KEYS" in tidemark("serve", env={"TIDEMARK_MAX_KEYS": "many"}, cwd=tmp_path).stderr


def test_a_folder_or_a_port_in_use_exits_1(server, tmp_path):
    same_folder = tidemark("serve", "--listen", "127.0.0.1:0", "--data", server.data)
    assert same_folder.returncode == 1
    assert str(server.data) in same_folder.stderr
    same_port = tidemark("serve", "--listen", f"127.0.0.1:{server.port}", "--data", tmp_path / "data")
    assert same_port.returncode == 1
    assert "--listen" in same_port.stderr
    assert server.get("/healthz")["status"] == "ok"


def test_the_log_records_changes_to_the_catalog(server):
    server.define()
    server.call("DELETE", "/v1/queries/q")
    assert re.search(r"^\d{4}-\S+Z info created the query q\n\S+ info deleted the query q$", server.log(), re.MULTILINE)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_waiting_readers_and_stalled_uploads(serve, how):
    server = serve("--threads", 1)  # so that requests are taken in the order sent
    server.define()
    poll = server.send("GET", "/v1/queries/q/results?wait=5m")
    events = server.send("GET", "/v1/queries/q/results", headers={"Accept": "text/event-stream"}).getresponse()
    with server.socket() as stalled:
        stalled.sendall(b"POST /v1/streams/s/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{")
        server.post(1)
        server.stop(how)
    assert Reply.read(poll).json()["results"] == []
    assert events.read() == b": connected\n\n"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", server.port))


def test_stopping_under_load_acknowledges_exactly_what_it_stored(server):
    server.define()

    def produce():
        connection, acknowledged = server.connect(), 0
        try:
            while True:
                connection.request("POST", "/v1/streams/s/events", b'{"ts": 1}')
                if Reply.read(connection).status != 200:
                    return acknowledged
                acknowledged += 1
        except (OSError, HTTPException):
            return acknowledged

    with ThreadPoolExecutor(8) as pool:
        producers = [pool.submit(produce) for _ in range(8)]
        eventually(lambda: server.status()["events"] > 200)
        server.stop()
    server.start()
    assert server.get("/v1/streams/s")["events"] == sum(producer.result() for producer in producers)
