"""The server's log, and what it tells its supervisor."""

import json
import socket
import subprocess
from datetime import datetime

import psycopg
import pytest

from harness.headgate import run_headgate
from harness.process import wait_until

FORGERY = 'a"\\\n2020-01-01 error: x\r\x1b\x85\u2028é'


def read_events(log):
    events = [json.loads(line) for line in log.splitlines()]
    for event in events:
        assert list(event) == ["time", "level", "message"]
        assert datetime.fromisoformat(event["time"]).utcoffset().seconds == 0
    return [(event["level"], event["message"]) for event in events]


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_a_client_forges_no_line(start_headgate, log_format):
    server = start_headgate("--log-format", log_format)
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        server.connect(user=FORGERY, sslmode="disable")
    wait_until(lambda: "refused" in server.log(), "the refusal")
    log = server.log_path.read_text()
    assert [line for line in log.splitlines() if "refused" in line and "é" in line]
    assert "\x1b" not in log
    if log_format == "json":
        assert {level for level, message in read_events(log) if FORGERY in message} == {"warning"}


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--data", b"/dev/null/\xff\xc3"], 1, '"/dev/null/\ufffd\ufffd": Not a directory'),
        (["--drain-timeout", "-1"], 2, "expected a number of seconds from 0 to 86400"),
    ],
)
def test_errors_at_the_start_are_events(arguments, status, words):
    finished = run_headgate("serve", *arguments, "--log-format=json")
    [(level, message)] = read_events(finished.stderr)
    assert (finished.returncode, level) == (status, "error")
    assert words in message


def test_what_a_library_prints_is_an_event(start_headgate, postgres_database):
    # libpq prints the notices that come during a log-in.
    postgres_database.execute(
        "CREATE TABLE notes (n int)",
        f"ALTER DATABASE {postgres_database.dbname} SET client_min_messages = debug5",
    )
    server = start_headgate("--log-format", "json")
    server.attach("app", postgres_database)
    server.query("SELECT * FROM app.public.notes")
    assert [message for _, message in read_events(server.log()) if message.startswith("library: DEBUG")]


def test_what_a_driver_prints_up_to_its_exit_is_an_event(start_headgate, tmp_path):
    source = r"""
        #include <stdio.h>
        __attribute__((constructor)) static void greet(void) { fprintf(stderr, "\xff\033%cb\nlast", 0); }
    """
    driver = tmp_path / "driver.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", driver, "-xc", "-"], input=source.encode(), check=True)
    server = start_headgate("--log-format", "json")
    server.execute(f"CREATE CONNECTION c TYPE odbc OPTIONS (connection_string 'Driver={driver}')")
    with pytest.raises(psycopg.OperationalError, match="could not connect"):
        server.execute("CHECK CONNECTION c")
    wait_until(lambda: "library: last" in server.log(), "the line that the driver left unfinished")
    printed = [message for _, message in read_events(server.log()) if message.startswith("library")]
    assert printed == ["library: \ufffd\x1b", "library: b", "library: last"]


@pytest.mark.parametrize("prefix", ["", "@"], ids=["path", "abstract"])
def test_the_supervisor_hears_of_the_start_and_the_stop(start_headgate, tmp_path_factory, prefix):
    path = str(tmp_path_factory.mktemp("notify") / "socket")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as supervisor:
        supervisor.bind(prefix.replace("@", "\0") + path)
        supervisor.settimeout(60)
        server = start_headgate("--drain-timeout", "600", environment={"NOTIFY_SOCKET": prefix + path})
        assert supervisor.recv(100) == b"READY=1"
        server.stop()
        assert supervisor.recv(100) == b"STOPPING=1"
