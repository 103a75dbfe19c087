"""The real FreeTDS driver, against a server that speaks SQL Server's protocol as far as the login."""

import contextlib
import socket
import ssl
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness.headgate import options_clause
from harness.process import HOST

PRELOGIN, REPLY = 0x12, 0x04
READ_ONLY_INTENT = 0x20
HEADER = struct.Struct(">BBH4x")
# The server's version, and that it requires encryption.
PRELOGIN_REPLY = bytes.fromhex("00000b0006 0100110001 ff 100000000000 03")
PASSWORD = "a;b{c d"


def receive_packet(client):
    _, _, length = HEADER.unpack(client.recv(HEADER.size, socket.MSG_WAITALL))
    return client.recv(length - HEADER.size, socket.MSG_WAITALL)


def send_packet(client, kind, body):
    client.sendall(HEADER.pack(kind, 1, HEADER.size + len(body)) + body)


def read_login(packet):
    def field(place):
        offset, length = struct.unpack_from("<HH", packet, HEADER.size + place)
        return packet[HEADER.size + offset :][: 2 * length]

    password = bytes((byte ^ 0xA5) >> 4 | ((byte ^ 0xA5) & 15) << 4 for byte in field(44))
    is_read_only = bool(packet[HEADER.size + 26] & READ_ONLY_INTENT)
    return *(text.decode("utf-16-le") for text in (field(40), password, field(68))), is_read_only


def serve_login(listener, context):
    """The user, password, database and intent of one client, or None if it left before sending them."""
    client, _ = listener.accept()
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    tls = context.wrap_bio(incoming, outgoing, server_side=True)
    with client, contextlib.suppress(struct.error, OSError):
        client.settimeout(20)
        receive_packet(client)
        send_packet(client, REPLY, PRELOGIN_REPLY)
        while tls.version() is None:
            incoming.write(receive_packet(client))
            with contextlib.suppress(ssl.SSLWantReadError):
                tls.do_handshake()
            if outgoing.pending:
                send_packet(client, PRELOGIN, outgoing.read())
        incoming.write(client.recv(65536))
        return read_login(tls.read(65536))
    return None


def make_certificate(folder, address):
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += [
        "-subj",
        "/CN=source",
        "-addext",
        f"subjectAltName={address}",
        "-out",
        certificate,
        "-keyout",
        key,
    ]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.load_cert_chain(certificate, key)
    return certificate, context


@pytest.mark.parametrize(
    ("address", "trust", "logs_in"),
    [
        (f"IP:{HOST}", "nothing", False),
        (f"IP:{HOST}", "the certificate", True),
        ("DNS:other.example", "the certificate", False),
        ("DNS:other.example", "anything", True),
    ],
)
def test_the_password_goes_only_to_a_trusted_server(headgate, tmp_path, address, trust, logs_in):
    certificate, context = make_certificate(tmp_path, address)
    with socket.create_server((HOST, 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(20)
        options = {"host": HOST, "port": listener.getsockname()[1], "user": "ann", "password": PASSWORD}
        options["applicationIntent"] = "ReadOnly" if trust == "anything" else "ReadWrite"
        options |= {
            "the certificate": {"sslrootcert": certificate},
            "anything": {"trustServerCertificate": "true"},
        }.get(trust, {})
        headgate.execute(f"CREATE CONNECTION ms TYPE sqlserver{options_clause(options)}")
        login = pool.submit(serve_login, listener, context)
        with pytest.raises(psycopg.OperationalError, match="could not connect"):
            headgate.query("SELECT * FROM remote_query('ms', database => 'shop', query => 'SELECT 1')")
        assert login.result() == (("ann", PASSWORD, "shop", trust == "anything") if logs_in else None)
