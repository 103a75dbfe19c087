"""From the first byte to the first ReadyForQuery: TLS, passwords and startup parameters."""

import stat
import struct
import subprocess

import psycopg
import pytest
from raw_client import (
    GSS_REQUEST,
    PROTOCOL,
    TLS_REQUEST,
    RawClient,
    message,
    packet,
    query,
    startup,
    summarize,
)

from harness.headgate import run_headgate


def fatal(sqlstate):
    return ("E", "FATAL", sqlstate, None)


def make_certificate(directory, *key_options):
    command = [
        "openssl",
        "req",
        "-x509",
        "-nodes",
        "-subj",
        "/CN=own",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    files = ["-keyout", directory / "server.key", "-out", directory / "server.crt"]
    subprocess.run([*command, *files, *key_options], check=True, capture_output=True)


@pytest.mark.parametrize(
    "options",
    [
        {"sslmode": "disable"},
        {"sslmode": "require", "channel_binding": "disable"},
        {"sslmode": "require", "channel_binding": "require"},
        {"sslmode": "require", "ssl_max_protocol_version": "TLSv1.2"},
    ],
    ids=str,
)
def test_psql_logs_in(module_headgate, options):
    finished = module_headgate.psql("-At", "-c", r"\conninfo", "-c", "SHOW session_authorization", **options)
    assert finished.stdout.endswith("\nadmin\n"), finished.stderr
    assert ("SSL connection" in finished.stdout) == (options["sslmode"] == "require")


def test_the_first_certificate_is_private_kept_and_good_for_localhost(headgate):
    certificate = headgate.data / "server.crt"
    assert stat.S_IMODE((headgate.data / "server.key").stat().st_mode) == 0o600
    first = certificate.read_bytes()
    headgate.restart()
    assert certificate.read_bytes() == first
    with headgate.connect(sslmode="verify-full", sslrootcert=certificate) as connection:
        assert connection.pgconn.ssl_in_use


@pytest.mark.parametrize(
    ("key_options", "binding"),
    [(["-newkey", "rsa:2048", "-sha384"], "require"), (["-newkey", "ed25519"], "prefer")],
)
def test_the_certificate_can_be_replaced(headgate, key_options, binding):
    make_certificate(headgate.data, *key_options)
    headgate.restart()
    certificate = headgate.data / "server.crt"
    with headgate.connect(
        sslmode="verify-full", sslrootcert=certificate, channel_binding=binding
    ) as connection:
        assert connection.pgconn.ssl_in_use


@pytest.mark.parametrize("name", ["server.crt", "server.key"])
@pytest.mark.parametrize("fault", ["damaged", "another's"])
def test_a_bad_certificate_or_key_stops_the_start(headgate, tmp_path, name, fault):
    headgate.stop()
    make_certificate(tmp_path, "-newkey", "ed25519")
    (headgate.data / name).write_text("damaged" if fault == "damaged" else (tmp_path / name).read_text())
    finished = run_headgate("serve", "--data", headgate.data, "--port", "0")
    assert finished.returncode == 1
    assert name in finished.stderr


def test_a_wrong_password_and_an_unknown_user_get_the_same_answer(module_headgate):
    for user in ["admin", "nobody"]:
        with pytest.raises(
            psycopg.OperationalError, match=f'password authentication failed for user "{user}"'
        ):
            module_headgate.connect(user=user, password="wrong-guess", dbname="absent")
    assert "wrong-guess" not in module_headgate.log()


def test_an_unknown_user_keeps_one_salt(headgate):
    def salt_and_iterations(user):
        with RawClient(headgate) as client:
            client.send_startup(user=user)
            return client.ask_for_challenge()[1].split(b",", 1)[1]

    first = salt_and_iterations("nobody")
    headgate.restart()
    assert salt_and_iterations("nobody") == first != salt_and_iterations("somebody")
    assert len(first) == len(salt_and_iterations("admin"))


def test_dbname_picks_the_catalog(headgate):
    headgate.execute("CREATE CATALOG other")
    with headgate.connect(dbname="other") as connection:
        assert connection.execute("SELECT current_database()").fetchall() == [("other",)]
    with RawClient(headgate) as client:
        client.send_startup(database="absent")
        assert client.authenticate() == fatal("3D000")


def test_startup_parameters_are_read_and_reported_as_postgresql_does(module_headgate, postgres_database):
    def observe(endpoint):
        options = r"-c search_path=A,\ \"B\" --statement-timeout=90s -cextra_float_digits=3"
        parameters = {
            "client_encoding": "'utf-8'",
            "DateStyle": "ISO",
            "timezone": "europe/paris",
            "replication": "false",
        }
        with RawClient(endpoint).log_in(options=options, extra_float_digits="2", **parameters) as client:
            shown = "SHOW search_path; SHOW statement_timeout; SHOW extra_float_digits"
            replies = client.exchange(query(f"SET extra_float_digits = 0; RESET ALL; {shown}"))
            assert client.parameters.pop("server_version").startswith("15.")
            assert client.parameters.pop("session_authorization") == endpoint.user
            return client.parameters, replies

    assert observe(module_headgate) == observe(postgres_database)


@pytest.mark.parametrize(
    ("parameters", "sqlstate"),
    [
        ({"no_such_setting": "1"}, "42704"),
        ({"TimeZone": "Mars"}, "22023"),
        ({"options": "-c"}, "42601"),
        ({"options": "-c jit"}, "42601"),
        ({"client_encoding": "BIG5"}, "0A000"),
        ({"replication": "true"}, "0A000"),
    ],
    ids=str,
)
def test_a_bad_startup_parameter_is_fatal(module_headgate, parameters, sqlstate):
    with RawClient(module_headgate) as client:
        client.send_startup(**parameters)
        assert client.authenticate() == fatal(sqlstate)


def test_a_newer_protocol_is_negotiated_down(module_headgate, postgres_database):
    def negotiate(endpoint):
        with RawClient(endpoint) as client:
            client.send_startup(PROTOCOL + 2, **{"_pq_.novelty": "on"})
            return client.receive(), client.authenticate()

    assert negotiate(module_headgate) == negotiate(postgres_database)


def test_gss_encryption_is_declined(module_headgate):
    with RawClient(module_headgate) as client:
        client.send(packet(GSS_REQUEST))
        assert client.input.read(1) == b"N"
        client.log_in()


@pytest.mark.parametrize(
    ("sent", "sqlstate"),
    [
        pytest.param(
            packet(TLS_REQUEST) + startup(user="admin"), "08P01", id="plain text behind a TLS request"
        ),
        pytest.param(startup(2 << 16, user="admin"), "0A000", id="protocol 2"),
        pytest.param(startup(database="main"), "28000", id="no user"),
        pytest.param(packet(PROTOCOL, b"user\0admin"), "08P01", id="no terminator"),
        pytest.param(startup(user=b"\xff"), "22021", id="invalid UTF-8"),
        pytest.param(struct.pack("!I", 10001), "08P01", id="too long"),
        pytest.param(b"GET / HTTP/1.1\r\n\r\n", "08P01", id="HTTP"),
        pytest.param(startup(user="admin") + query("SELECT 1"), "08P01", id="a query for a password"),
        pytest.param(startup(user="admin") + b"p" + struct.pack("!I", 10001), "08P01", id="a long password"),
    ],
)
def test_a_bad_opening_is_refused(module_headgate, sent, sqlstate):
    with RawClient(module_headgate) as client:
        client.send(sent)
        assert [reply for reply in client.receive_through() if reply[0] != "R"] == [fatal(sqlstate)]


def test_a_failed_handshake_ends_the_connection(module_headgate):
    with RawClient(module_headgate) as client:
        client.send(packet(TLS_REQUEST))
        assert client.input.read(1) == b"S"
        client.send(startup(user="admin"))
        assert all(reply[0] != "R" for reply in client.receive_through())


@pytest.mark.parametrize(
    "first",
    [
        b"",
        b"n,",
        b"n,,",
        b"n,,n=",
        b"n,,n=,r=",
        b"x,,n=,r=a",
        b"p=tls-server-end-point,,n=,r=a",
        b"n,,n=,r=a\0",
    ],
)
def test_a_malformed_first_scram_message_is_refused(module_headgate, first):
    with RawClient(module_headgate) as client:
        client.send_startup()
        assert summarize(*client.ask_for_challenge(first)) == fatal("08P01")


@pytest.mark.parametrize(
    ("final", "sqlstate"),
    [
        ("", "08P01"),
        ("c=biws,{nonce}", "08P01"),
        ("c=biws,{nonce},p=c2hvcnQ=", "08P01"),
        ("c=biws,p={proof}", "08P01"),
        ("c=biws,r=another,p={proof}", "08P01"),
        ("c=eSws,{nonce},p={proof}", "28000"),
        ("c=biws,{nonce},p={proof}", "28P01"),
    ],
)
def test_a_bad_last_scram_message_is_refused(module_headgate, final, sqlstate):
    with RawClient(module_headgate) as client:
        client.send_startup()
        nonce = client.ask_for_challenge()[1][4:].split(b",")[0].decode()
        client.send(message("p", final.format(nonce=nonce, proof="A" * 43 + "=").encode()))
        assert client.receive_through() == [fatal(sqlstate)]
