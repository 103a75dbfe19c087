"""Stands between SQLsmith and a session, to see each statement and its outcome.

One session serves all of SQLsmith's connections, which it uses in turn. So the one that reads the catalogs
finds the temporary tables that the one which sends statements can use.
"""

import select
import socket
import struct
import subprocess
from contextlib import ExitStack

from clients.raw_client import message, string
from harness.endpoint import client_environment
from harness.process import HOST

BEFORE_RANDOM_STATEMENT = "BEGIN;"


def receive(peer):
    """A length, and the bytes that it counts."""
    length = int.from_bytes(peer.recv(4, socket.MSG_WAITALL), "big")
    return peer.recv(length - 4, socket.MSG_WAITALL)


def admit(listener, parameters):
    peer = listener.accept()[0]
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    receive(peer)
    reports = b"".join(message("S", string(name) + string(value)) for name, value in parameters.items())
    peer.sendall(message("R", struct.pack("!I", 0)) + reports + message("Z", b"I"))
    return peer


def queries(listener, process, parameters):
    """Yields each connection that sent a Query with its text, until the process ends."""
    sockets = [listener]
    with ExitStack() as stack:
        while (ready := select.select(sockets, [], [], 0.1)[0]) or process.poll() is None:
            for peer in ready:
                if peer is listener:
                    sockets.append(stack.enter_context(admit(listener, parameters)))
                elif peer.recv(1) == b"Q":
                    yield peer, receive(peer)[:-1].decode()
                else:
                    sockets.remove(peer)


def encoded(outcome):
    if outcome.ends_session():
        return message("E", b"SERROR\0C57P01\0Mthe session was replaced\0\0") + message("Z", b"I")
    return b"".join(message(*reply) for reply in outcome.replies)


def relay(listener, process, session):
    previous = None
    for peer, sql in queries(listener, process, session.client.parameters):
        is_random = previous == BEFORE_RANDOM_STATEMENT
        outcome = session.run(sql) if is_random else session.run_surely(sql)
        peer.sendall(encoded(outcome))
        if is_random:
            yield sql, outcome
        elif sql.startswith("set "):  # its timeout, which a new session needs too
            session.setup += f"; {sql}"
        previous = sql
    session.run_surely("ROLLBACK")  # SQLsmith leaves the block open after an error


def run_sqlsmith(session, seed, count, uses_catalogs):
    """Yields each random statement with its outcome."""
    with socket.create_server((HOST, 0)) as listener:
        target = f"host={HOST} port={listener.getsockname()[1]} sslmode=disable gssencmode=disable"
        command = ["sqlsmith", f"--target={target}", f"--seed={seed}", f"--max-queries={count}"]
        command += [] if uses_catalogs else ["--exclude-catalog"]
        with subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, env=client_environment()
        ) as process:
            try:
                yield from relay(listener, process, session)
                assert process.returncode == 0, f"SQLsmith failed: {process.stderr.read()}"
            finally:
                process.kill()
