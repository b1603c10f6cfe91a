"""A file system that is really full. Mounting one takes root."""

import signal
import subprocess

import pytest
from conftest import Server, eventually

from endurance.harness import MIB, Session

BATCH = ('{"ts": 1, "note": "%s"}\n' % ("x" * 1000) * 50 + '{"ts": 1, "note": "rare"}').encode()
BATCH_EVENTS = 51


@pytest.fixture
def cramped(tmp_path):
    """A server whose folder shares 32 MiB with the file `ballast`."""
    place = tmp_path / "disk"
    place.mkdir()
    mounted = subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", place], capture_output=True, check=False
    )
    if mounted.returncode:
        pytest.skip(f"cannot mount a file system: {mounted.stderr!r}")
    server = Server(tmp_path, [])
    server.data, server.ballast = place / "data", place / "ballast"
    try:
        server.ballast.write_bytes(bytes(8 * MIB))
        server.start()
        yield server
    finally:
        try:
            if server.process:
                server.stop()
        finally:
            subprocess.run(["umount", "--lazy", place], check=True)


def fill(server):
    """Returns how many batches were accepted. Results are the last to be written, so some may have found no room."""
    server.define()
    server.call("POST", "/v1/queries", {"name": "some", "stream": "s", "where": "note = 'rare'"})
    session, accepted = Session(server), 0
    while (reply := session.request("POST", "/v1/streams/s/events?wait=false", BATCH)).status == 202:
        accepted += 1
    assert "full" in reply.problem(507)["detail"]
    assert int(reply.headers["Retry-After"]) > 0
    assert len(server.results("some")) > accepted / 2 > 100
    return accepted


def await_room(server):
    eventually(lambda: server.request("POST", "/v1/streams/s/events", BATCH).status == 200)


def free_space(server):
    server.ballast.unlink()


def lower_retention(server):
    server.call("PUT", "/v1/streams/s", {"retention": {"size": "2MiB"}})


@pytest.mark.parametrize("remedy", [free_space, lower_retention])
@pytest.mark.parametrize("stop", [None, signal.SIGTERM, signal.SIGKILL])
def test_writes_resume_and_nothing_is_lost(cramped, remedy, stop):
    accepted = fill(cramped)
    if stop:
        cramped.stop(stop)
        cramped.start()
    remedy(cramped)
    for _ in range(50):
        await_room(cramped)
    cramped.crash_and_restart()
    assert cramped.status()["events"] == (accepted + 50) * BATCH_EVENTS
    assert len(cramped.results("some")) == accepted + 50


def test_deleting_makes_room(cramped):
    accepted = fill(cramped)
    for path in ("queries/q", "queries/some", "streams/s"):
        cramped.call("DELETE", f"/v1/{path}")
    for _ in range(accepted // 2):
        await_room(cramped)
    assert cramped.get("/v1/streams/s")["batches"] == accepted // 2
