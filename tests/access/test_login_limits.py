"""What holds before a session opens: like refusals, their delay, limits, and reloading the certificate."""

import base64
import contextlib
import hashlib
import os
import re
import shutil
import signal
import ssl
import struct

import psycopg
import pytest
from access_helpers import create_user
from login_helpers import NO_DELAY, refusal_cause, set_provider, who

from clients.raw_client import TLS_REQUEST, RawClient, message, packet, query
from harness.certificates import make_certificate
from harness.process import HOST, unprivileged_directory, wait_until
from harness.sanitizer import IS_SANITIZED
from harness.scram import scram_verifier
from harness.usage import resident_bytes

HELD = r"holding back the answer to .* for (\d+) ms"


def delays(server):
    return [int(it) for it in re.findall(HELD, server.log())]


def guess(server, user):
    """A client that has sent a wrong proof, and has yet to read the answer."""
    client = RawClient(server)
    client.send_startup(user=user)
    nonce = client.ask_for_challenge()[1][4:].split(b",")[0]
    client.send(message("p", b"c=biws," + nonce + b",p=" + base64.b64encode(bytes(32))))
    return client


def guess_and_leave(server, user):
    """Gives the delay."""
    count = len(delays(server))
    with guess(server, user):
        return wait_until(lambda: delays(server)[count:], "the refusal")[0]


def salt(server, user):
    with RawClient(server) as client:
        client.send_startup(user=user)
        return client.ask_for_challenge()[1].split(b",", 1)[1]


def test_all_refusals_look_the_same(headgate):
    headgate.execute(
        "ALTER SYSTEM SET failed_login_delay = 30",
        "CREATE USER mistyped PASSWORD 'another'",
        "CREATE ROLE no_login PASSWORD 'hunter2'",
        "CREATE USER no_password",
        "CREATE USER expired PASSWORD 'hunter2' VALID UNTIL '2001-01-01'",
        "CREATE USER current PASSWORD 'hunter2' VALID UNTIL '2999-01-01'",
    )
    causes = {
        "mistyped": "wrong password",
        "unknown": "no such user",
        "no_login": "the role is not permitted to log in",
        "no_password": "the role has no password",
        "expired": "the role's VALID UNTIL has passed",
    }
    assert {user: refusal_cause(headgate, user, "hunter2") for user in causes} == causes
    assert delays(headgate) == [30] * len(causes)
    assert who(headgate, "current", "hunter2") == "current"

    salts = [salt(headgate, user) for user in causes]
    assert len(set(salts)) == len(causes) and len({len(it) for it in salts}) == 1
    for name in ("server.key", "server.crt"):
        (headgate.data / name).unlink()
    headgate.restart()
    assert [salt(headgate, user) for user in causes] == salts


def test_delays_grow_by_name_and_by_address_and_lock_nobody_out(headgate):
    step = 600_000
    headgate.execute(f"ALTER SYSTEM SET failed_login_delay = {step}")
    for user in ("admin", "unknown"):
        assert [guess_and_leave(headgate, user) for _ in range(3)] == [step, 2 * step, 3 * step]
    assert who(headgate, "admin", headgate.password) == "admin"
    assert guess_and_leave(headgate, "ADMIN") == 4 * step
    assert [guess_and_leave(headgate, f"name_{number}") for number in range(33)][-1] == 5 * step
    assert [guess_and_leave(headgate, "admin") for _ in range(13)][-3:] == [15 * step] * 3
    assert who(headgate, "admin", headgate.password) == "admin"


def test_held_refusals_take_no_threads_and_end_with_the_server(headgate):
    headgate.execute("ALTER SYSTEM SET failed_login_delay = '10min'")
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(guess(headgate, "admin")) for _ in range(100)]
        clients[0].send(query("SELECT 1"))
        wait_until(lambda: len(delays(headgate)) == len(clients), "the refusals")
        assert headgate.query("SELECT 1") == [(1,)]
        assert len(os.listdir(f"/proc/{headgate.pid}/task")) < len(clients)
        assert not any(client.has_input() for client in clients)
        headgate.stop()
        assert clients[1].receive_through() == [("E", "FATAL", "57P01", None)]


def test_under_siege_a_right_password_waits_too(headgate):
    headgate.execute("ALTER SYSTEM SET failed_login_delay = '10min'")
    with headgate.connect() as admin:
        for _ in range(160):
            guess_and_leave(headgate, "admin")
        admin.execute("ALTER SYSTEM SET failed_login_delay = 50")
    assert who(headgate, "admin", headgate.password) == "admin"
    assert delays(headgate)[160:] == [15 * 50]


def test_a_client_has_limited_time_and_a_session_has_not(headgate):
    headgate.execute("ALTER SYSTEM SET authentication_timeout = '1s'")
    with headgate.connect() as session, RawClient(headgate) as silent, RawClient(headgate) as stalled:
        stalled.send_startup()
        stalled.ask_for_challenge()
        assert silent.receive() is None and stalled.receive() is None
        assert session.execute("SELECT 1").fetchall() == [(1,)]


def test_a_full_lobby_sends_away_the_oldest(start_headgate):
    server = start_headgate("--threads", "1")
    server.execute("ALTER SYSTEM SET max_pending_logins = 3")
    with contextlib.ExitStack() as stack:
        session = stack.enter_context(server.connect())
        silent = [stack.enter_context(RawClient(server)) for _ in range(5)]
        assert who(server, "admin", server.password) == "admin"
        for client in silent[:3]:
            assert client.receive_through() == [("E", "FATAL", "53300", None)]
        silent[3].log_in()
        assert session.execute("SELECT 1").fetchall() == [(1,)]


def test_a_password_that_changes_during_the_exchange_is_not_accepted(headgate):
    headgate.execute(NO_DELAY)
    with RawClient(create_user(headgate, "ann")) as client:
        client.send_startup()
        wait_until(client.has_input, "the server's request")
        headgate.execute("ALTER USER ann PASSWORD 'password-of-another'")
        assert client.authenticate() == ("E", "FATAL", "28P01", None)


def test_with_a_provider_everyone_is_asked_alike_and_a_password_has_a_limit(headgate):
    def request(user):
        with RawClient(headgate) as client:
            client.send_startup(user=user)
            return client.receive()[1][:4]

    def answer(sent):
        with RawClient(headgate) as client:
            client.send_startup()
            client.send(sent)
            return client.receive_through()[-1]

    options = f"issuer 'https://{HOST}:1', audience 'a'"
    headgate.execute(NO_DELAY, f"CREATE LOGIN PROVIDER openid OPTIONS ({options})")
    assert {request(user) for user in ("admin", "unknown", "token")} == {struct.pack("!I", 3)}
    assert answer(message("p", headgate.password.encode() + b"\0")) == ("Z", b"I")
    for password in (b"", b"\xff", b"x" * 60_000):
        assert answer(message("p", password + b"\0"))[2] == "28P01"
    for malformed in (message("p", b""), message("p", b"a\0b\0"), b"p" + struct.pack("!I", 65_536)):
        assert answer(malformed)[2] == "08P01"
    headgate.execute("DROP LOGIN PROVIDER openid")
    assert request("admin") == struct.pack("!I", 10)


def encode_part(text):
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


@pytest.mark.parametrize(
    "password",
    [
        "é" * 4_000,
        "é" * 30_000,
        encode_part('{"a":0' + ',"a":0' * 7_000 + ',"alg":"ES256"}') + f".{encode_part('{}')}.AAAA",
    ],
    ids=["to_normalize", "too_long", "many_claims"],
)
def test_a_held_refusal_keeps_nothing_of_its_check(headgate, password):
    def refuse(count):
        for _ in range(count):
            before = len(delays(headgate))
            client = stack.enter_context(RawClient(headgate))
            client.send_startup()
            client.send(message("p", password.encode() + b"\0"))
            wait_until(lambda before=before: len(delays(headgate)) > before, "the refusal")
        return resident_bytes(headgate.pid)

    set_provider(headgate, "openid", {"issuer": f"https://{HOST}:1", "audience": "a"})
    headgate.execute("ALTER SYSTEM SET failed_login_delay = '10min'")
    with contextlib.ExitStack() as stack:
        warmed_up = refuse(40)
        assert refuse(40) - warmed_up < 40 * 500_000 or IS_SANITIZED


def test_a_verifier_may_have_a_salt_of_its_own(headgate):
    headgate.execute("CREATE USER ann")
    token = headgate.query("CREATE TOKEN FOR ann")[0][0]
    for length in (1, 12, 32, 64):
        headgate.execute(f"ALTER USER ann PASSWORD '{scram_verifier('hunter2', b's' * length, 5000)}'")
        assert who(headgate, "ann", "hunter2") == who(headgate, "ann", token) == "ann"
    for salt_bytes, iterations in [(b"s" * 65, 4096), (b"s" * 16, 100_001)]:
        with pytest.raises(psycopg.errors.InvalidParameterValue):
            headgate.execute(f"ALTER USER ann PASSWORD '{scram_verifier('hunter2', salt_bytes, iterations)}'")


# Certificates.


@pytest.fixture
def pair():
    """A new certificate for loopback, with its key beside it, and its authority."""
    directory = unprivileged_directory("headgate-certificate-")
    authority = make_certificate(directory, "authority", "authority")
    yield make_certificate(directory, "new", HOST, authority), authority
    shutil.rmtree(directory)


def reload_certificate(server):
    """Gives the line that the server logged."""

    def lines():
        return re.findall(r"(?:reloaded|keeping) the .*", server.log())

    count = len(lines())
    os.kill(server.pid, signal.SIGHUP)
    return wait_until(lambda: lines()[count:], "the reload")[0]


def test_sighup_reloads_a_good_pair_and_ignores_a_bad_one(headgate, pair, tmp_path):
    def is_trusted_by(authority):
        options = {"sslmode": "verify-full", "sslrootcert": authority, "channel_binding": "require"}
        return who(headgate, "admin", headgate.password, **options) == "admin"

    certificate, authority = pair
    old = shutil.copy(headgate.data / "server.crt", tmp_path)
    with headgate.connect(sslmode="require") as session:
        (headgate.data / "server.crt").unlink()
        assert reload_certificate(headgate).startswith("keeping") and is_trusted_by(old)
        shutil.copy(certificate, headgate.data / "server.crt")
        assert reload_certificate(headgate).startswith("keeping") and is_trusted_by(old)
        shutil.copy(certificate.with_suffix(".key"), headgate.data / "server.key")
        assert reload_certificate(headgate).startswith("reloaded") and is_trusted_by(authority)
        with pytest.raises(psycopg.OperationalError, match="certificate verify failed"):
            is_trusted_by(old)
        assert session.execute("SELECT 1").fetchall() == [(1,)]


def test_channel_binding_keeps_to_the_certificate_of_the_handshake(headgate, pair):
    context = ssl.create_default_context(cafile=headgate.data / "server.crt")
    with RawClient(headgate) as client:
        client.send(packet(TLS_REQUEST))
        assert client.input.read(1) == b"S"
        client.input.close()
        client.socket = context.wrap_socket(client.socket, server_hostname=HOST)
        client.input = client.socket.makefile("rb")
        shutil.copy(pair[0], headgate.data / "server.crt")
        shutil.copy(pair[0].with_suffix(".key"), headgate.data / "server.key")
        assert reload_certificate(headgate).startswith("reloaded")

        client.send_startup()
        client.receive()
        header = b"p=tls-server-end-point,,"
        first = header + b"n=,r=nonce"
        client.send(message("p", b"SCRAM-SHA-256-PLUS\0" + struct.pack("!i", len(first)) + first))
        nonce = client.receive()[1][4:].split(b",")[0]
        binding = base64.b64encode(header + hashlib.sha256(client.socket.getpeercert(True)).digest())
        client.send(message("p", b"c=" + binding + b"," + nonce + b",p=" + base64.b64encode(bytes(32))))
        # Only the proof is wrong. A wrong binding is 28000.
        assert client.receive_through() == [("E", "FATAL", "28P01", None)]
