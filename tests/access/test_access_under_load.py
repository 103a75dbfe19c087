"""Log-ins, hang-ups, changes of rights and queries at once. Best run under ThreadSanitizer."""

import contextlib
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from access_helpers import add_table, create_user, refusal
from login_helpers import set_provider, who

from clients.raw_client import RawClient, message
from harness.openid import OpenIdProvider
from harness.process import HOST
from harness.slapd import DirectoryServer

ROUNDS = 10
READER = ("USE CATALOG ON CATALOG main", "USE SCHEMA ON SCHEMA main.public")


@contextlib.contextmanager
def repeating(*jobs):
    """Each job runs again and again in a thread of its own, until the block ends."""
    is_over = threading.Event()

    def repeat(job):
        job()
        while not is_over.is_set():
            job()

    with ThreadPoolExecutor(len(jobs)) as pool:
        futures = [pool.submit(repeat, job) for job in jobs]
        try:
            yield
        finally:
            is_over.set()
        for future in futures:
            future.result()


def hang_up(server, user, password):
    with RawClient(server) as client:
        client.send_startup(user=user)
        client.receive()
        client.send(message("p", password.encode() + b"\0"))


@pytest.fixture
def server(start_headgate, tmp_path):
    started = start_headgate(environment={"no_proxy": HOST})
    add_table(started, tmp_path, "t", n=[1, 2, 3])
    started.execute(
        "ALTER SYSTEM SET failed_login_delay = 1",
        "CREATE ROLE analysts",
        "CREATE FUNCTION is_small(n bigint) RETURNS boolean RETURN n < 3",
        "ALTER TABLE t SET ROW FILTER is_small ON (n)",
    )
    return started


def test_a_revoke_bites_and_the_server_stops_cleanly_amid_log_ins(server):
    ann = create_user(server, "ann", *READER)
    token = server.query("CREATE TOKEN FOR ann")[0][0]

    def read():
        with contextlib.suppress(psycopg.errors.InsufficientPrivilege):
            assert ann.query("SELECT sum(n) FROM t") == [(3,)]

    def log_in(user, password, name):
        def job():
            assert who(server, user, password, sslmode="require") == name

        return job

    def maintain():
        os.kill(server.pid, signal.SIGHUP)
        server.execute("ALTER SYSTEM ROTATE KEY")
        assert server.query("SELECT count(*) = count(DISTINCT event_id) FROM system.access.audit") == [
            (True,)
        ]

    with DirectoryServer(["bob"], {"team": ["bob"]}) as directory, OpenIdProvider() as openid:
        set_provider(server, "ldap", directory.options(), {"team": "analysts"})
        set_provider(server, "openid", openid.options(), {"team": "analysts"})
        with repeating(
            read,
            maintain,
            log_in("ann", token, "ann"),
            log_in("bob", "password-of-bob", "bob"),
            log_in("token", openid.token("cat", groups=["team"]), "cat"),
            log_in("token", openid.token("cat"), "cat"),
            lambda: hang_up(server, "bob", "hunter2"),
            lambda: hang_up(server, "ann", ann.password),
        ):
            for _ in range(ROUNDS):
                server.execute("GRANT SELECT ON t TO ann")
                assert ann.query("SELECT sum(n) FROM t") == [(3,)]
                server.execute("REVOKE SELECT ON t FROM ann")
                assert refusal(ann, "SELECT sum(n) FROM t") == "permission denied for table t"
        for _ in range(ROUNDS):
            hang_up(server, "bob", "password-of-bob")
        server.stop()
