"""`make install` and `make deb`, on a copy of the binary under test."""

import re
import shutil
import subprocess

import conftest
import pytest
from conftest import BINARY, ROOT, tidemark


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture
def make(tmp_path):
    shutil.copy(BINARY, tmp_path / "tidemark")
    return lambda *words: run("make", "-C", ROOT, f"BUILD={tmp_path}", "-o", tmp_path / "tidemark", *words)


@pytest.fixture
def assert_serves(serve, monkeypatch, tmp_path):
    def check(program):
        monkeypatch.setattr(conftest, "BINARY", program)
        monkeypatch.chdir(tmp_path)
        server = serve()
        server.define()
        assert server.post(1, 12)["queries"]["q"]["results"] == 1
        assert b"<title>" in server.request("GET", "/").body

    return check


def test_install_and_uninstall(make, assert_serves, tmp_path):
    place = [f"DESTDIR={tmp_path}/a stage", "PREFIX=/opt/tm"]
    make("install", *place)
    prefix = tmp_path / "a stage/opt/tm"
    page = (prefix / "share/man/man1/tidemark.1").read_text().replace("\\-", "-")
    for command in ("serve", "run", "send"):
        assert f".SS tidemark {command}" in page
        options = re.findall(r"^  (--\S+)", tidemark(command, "--help").stdout, re.MULTILINE)
        assert options
        assert all(f".TP\n\\fB{option}\\fI" in page for option in options)
    assert_serves(prefix / "bin/tidemark")
    make("uninstall", *place)
    assert [path for path in prefix.rglob("*") if path.is_file()] == []


@pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="not a Debian system")
def test_the_debian_package(make, assert_serves, tmp_path):
    make("deb")
    [package] = tmp_path.glob("tidemark_*.deb")
    assert "libmicrohttpd" in run("dpkg-deb", "--field", package, "Depends")
    assert re.search(r"-rw------- root/root .* \./etc/default/tidemark", run("dpkg-deb", "--contents", package))
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    unit = (tmp_path / "root/lib/systemd/system/tidemark.service").read_text()
    assert_serves(tmp_path / "root" / re.search(r"^ExecStart=/(\S+) serve$", unit, re.MULTILINE)[1])
